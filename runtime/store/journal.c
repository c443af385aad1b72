/* A file is a row of pieces. Each checksum goes on from the one before, so a piece counts only in its place.
 * Of the two files, the one in force has the higher turn and a whole first piece. */
#include "runtime/store/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/link/protocol.h"

#define FILE_LIMIT (INT64_C(1) << 34)

struct head {
    uint64_t turn;
    uint64_t length;
    uint64_t checksum;
};

/* Where a file's whole pieces end. */
struct place {
    int64_t offset;
    uint64_t checksum;
};

struct journal {
    int fds[2];
    int current;
    uint64_t turn;
    struct place end;
    struct place synced;
    bool may_have_tail; /* bytes after `end`, which must go before more is written */
    bool needs_sync;
};

static const struct place start = {0, UINT64_C(0x4d7573746a726e00) + PROTOCOL_VERSION};

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ (sum >> 29);
}

/* By words, since hash_bytes() would take eight times as long. */
static uint64_t checksum(uint64_t before, const struct head *head, const char *data)
{
    uint64_t sum = mix(mix(before, head->turn), head->length);
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= head->length; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        sum = mix(sum, word);
    }
    for (; at < head->length; at++)
        sum = mix(sum, (unsigned char)data[at]);
    return sum;
}

static size_t read_start(int fd, void *data, size_t length)
{
    size_t done = 0;
    for (ssize_t count; done < length; done += (size_t)count)
        if ((count = pread(fd, (char *)data + done, length - done, (off_t)done)) <= 0)
            break;
    return done;
}

/* Reads the file into the room after `contents`, and closes the pieces up there. */
static struct place read_pieces(int fd, struct buffer *contents)
{
    struct place place = start;
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size == 0 || status.st_size > FILE_LIMIT)
        return place;
    char *room = buffer_reserve(contents, (size_t)status.st_size);
    size_t left = read_start(fd, room, (size_t)status.st_size);
    size_t kept = 0;
    for (struct head head; left >= sizeof head; left -= sizeof head + head.length) {
        memcpy(&head, room + place.offset, sizeof head);
        const char *data = room + place.offset + sizeof head;
        if (head.length > left - sizeof head || head.checksum != checksum(place.checksum, &head, data))
            break;
        memmove(room + kept, data, head.length);
        kept += head.length;
        place = (struct place){place.offset + (int64_t)(sizeof head + head.length), head.checksum};
    }
    buffer_commit(contents, kept);
    return place;
}

struct journal *journal_open(const int fds[2], struct buffer *contents)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    *journal = (struct journal){.fds = {fds[0], fds[1]}, .may_have_tail = true, .needs_sync = true};
    struct head heads[2] = {{0}};
    for (int i = 0; i < 2; i++)
        read_start(fds[i], &heads[i], sizeof heads[i]);
    int newer = heads[1].turn > heads[0].turn;
    for (int i = 0; i < 2 && journal->end.offset == 0; i++) {
        journal->current = newer ^ i;
        journal->end = read_pieces(fds[journal->current], contents);
    }
    journal->turn = journal->end.offset > 0 ? heads[journal->current].turn : 0;
    journal->synced = journal->end;
    return journal;
}

void journal_close(struct journal *journal)
{
    free(journal);
}

/* Moves `place` on only if all was written. */
static int write_piece(int fd, struct place *place, uint64_t turn, const void *data, size_t length)
{
    struct head head = {turn, length};
    size_t total = sizeof head + length;
    if (place->offset + (int64_t)total > FILE_LIMIT) {
        errno = EFBIG;
        return -1;
    }
    head.checksum = checksum(place->checksum, &head, data);
    for (size_t done = 0; done < total;) {
        size_t of_head = done < sizeof head ? done : sizeof head;
        struct iovec parts[] = {{(char *)&head + of_head, sizeof head - of_head},
                                {length ? (char *)data + (done - of_head) : NULL, length - (done - of_head)}};
        ssize_t count = pwritev(fd, parts, 2, place->offset + (off_t)done);
        if (count < 0 && errno != EINTR)
            return -1;
        done += count < 0 ? 0 : (size_t)count;
    }
    *place = (struct place){place->offset + (int64_t)total, head.checksum};
    return 0;
}

/* Keeps errno, and returns whether it worked. */
static bool cut(int fd, int64_t length)
{
    int cause = errno;
    bool is_cut = ftruncate(fd, length) == 0;
    errno = cause;
    return is_cut;
}

static int go_back(struct journal *journal, struct place place)
{
    journal->end = place;
    journal->may_have_tail = !cut(journal->fds[journal->current], place.offset);
    return -1;
}

int journal_append(struct journal *journal, const void *data, size_t length)
{
    int fd = journal->fds[journal->current];
    if (journal->may_have_tail && ftruncate(fd, journal->end.offset) < 0)
        return -1;
    journal->may_have_tail = false;
    journal->needs_sync = true;
    return write_piece(fd, &journal->end, journal->turn, data, length) < 0 ? go_back(journal, journal->end)
                                                                           : 0;
}

int journal_restart(struct journal *journal, const void *data, size_t length, bool durably)
{
    int fd = journal->fds[!journal->current];
    struct place end = start;
    /* Until the file in force is on disk, the other may be all that a power cut would leave. */
    if (durably && journal->needs_sync && fdatasync(journal->fds[journal->current]) < 0)
        return -1;
    if (ftruncate(fd, 0) < 0 || write_piece(fd, &end, journal->turn + 1, data, length) < 0 ||
        (durably && fdatasync(fd) < 0)) {
        cut(fd, 0);
        return -1;
    }
    cut(journal->fds[journal->current], 0);
    journal->current = !journal->current;
    journal->turn++;
    journal->end = journal->synced = end;
    journal->may_have_tail = false;
    journal->needs_sync = !durably;
    return 0;
}

int journal_sync(struct journal *journal)
{
    /* The kernel may forget pages that it could not write, so a second sync would prove nothing. */
    if (journal->needs_sync && fdatasync(journal->fds[journal->current]) < 0)
        return go_back(journal, journal->synced);
    journal->synced = journal->end;
    journal->needs_sync = false;
    return 0;
}

void journal_discard(struct journal *journal)
{
    cut(journal->fds[!journal->current], 0);
    go_back(journal, start);
    journal->synced = start;
    journal->needs_sync = true;
}
