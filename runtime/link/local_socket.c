#include "runtime/link/local_socket.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/model/expand.h"

static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int keep_if_own(int fd)
{
    struct ucred peer;
    if (fd < 0 || (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   peer.uid == geteuid()))
        return fd;
    close(fd);
    return -1;
}

int local_listen(const char *name, struct error *error)
{
    struct sockaddr_un address;
    socklen_t length = make_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    error_format(error, "cannot listen for commands: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

int local_accept(int listener)
{
    return keep_if_own(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
}

int local_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = make_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, length) < 0) {
        close(fd);
        return -1;
    }
    return keep_if_own(fd);
}

struct wire task_request(struct message *request, enum message_type type)
{
    char *mark = getenv(MARK_VARIABLE);
    request->type = type;
    struct wire wire = wire_writer(&request->tail);
    wire_text(&wire, &mark);
    return wire;
}

bool local_ask(const char *name, struct message *request, struct message *answer)
{
    struct buffer bytes = {0};
    encode_with_hello(request, &bytes);
    int fd = local_connect(name);
    char frame[256];
    ssize_t length =
        fd < 0 || write_all(fd, bytes.data, bytes.length) < 0 ? -1 : read(fd, frame, sizeof frame);
    if (answer && length > 0)
        frame_decode(frame, (size_t)length, answer);
    if (fd >= 0)
        close(fd);
    buffer_clear(&bytes);
    return length >= 0;
}
