#include "runtime/tree/note.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/link/protocol.h"

#define MAGIC "MUSTER"
#define MOST_BODY_BYTES 2048

struct __attribute__((packed)) header {
    char magic[sizeof MAGIC - 1];
    uint32_t version;
    uint8_t kind;
    uint16_t length;
};

void note_send(int fd, enum note_kind kind, const void *body, size_t length)
{
    struct header header = {.version = htonl(PROTOCOL_VERSION), .kind = kind, .length = htons(length)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    struct iovec parts[] = {{&header, sizeof header}, {(void *)body, length}};
    sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_DONTWAIT | MSG_NOSIGNAL);
}

enum note_progress note_read(int fd, struct note *note)
{
    for (;;) {
        size_t held = note->bytes.length;
        struct header header = {0};
        memcpy(&header, buffer_text(&note->bytes), MIN(held, sizeof header));
        note->version = ntohl(header.version);
        note->kind = header.kind;
        note->length = held < sizeof header ? 0 : ntohs(header.length);
        if (memcmp(header.magic, MAGIC, MIN(held, sizeof header.magic)) != 0)
            return NOTE_IS_GARBAGE;
        if (held >= offsetof(struct header, kind) && note->version != PROTOCOL_VERSION)
            return NOTE_IS_OF_OTHER_VERSION;
        if (note->length > MOST_BODY_BYTES)
            return NOTE_IS_GARBAGE;
        size_t missing = sizeof header + note->length - held;
        if (missing == 0) {
            note->body = note->bytes.data + sizeof header;
            return NOTE_IS_WHOLE;
        }
        ssize_t count = recv(fd, buffer_reserve(&note->bytes, missing), missing, MSG_DONTWAIT);
        if (count <= 0)
            return count < 0 && (errno == EAGAIN || errno == EINTR) ? NOTE_IS_PARTIAL : NOTE_IS_CUT_OFF;
        buffer_commit(&note->bytes, (size_t)count);
    }
}
