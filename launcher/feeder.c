#include "launcher/feeder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/link/protocol.h"

#define PIECE_SIZE (256 << 10)

struct feeder {
    struct link *const *link;
    struct message last;
    struct event *readable;
    bool can_wait; /* a file is always ready, and cannot be watched */
};

static void send_last(const struct feeder *feeder)
{
    struct message copy = message_copy(&feeder->last);
    if (*feeder->link)
        link_send(*feeder->link, &copy);
    buffer_clear(&copy.tail);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct feeder *feeder = context;
    struct buffer *piece = &feeder->last.tail;
    buffer_drop(piece, piece->length);
    ssize_t count = read(STDIN_FILENO, buffer_reserve(piece, PIECE_SIZE), PIECE_SIZE);
    if (count < 0 && errno == EAGAIN) {
        feeder_feed(feeder, feeder->last.number + 1);
        return;
    }
    buffer_commit(piece, count > 0 ? (size_t)count : 0);
    feeder->last.number++;
    send_last(feeder);
}

struct feeder *feeder_create(struct event_base *base, struct link *const *link)
{
    struct feeder *feeder = xcalloc(1, sizeof *feeder);
    struct stat status;
    feeder->link = link;
    feeder->last.type = MESSAGE_INPUT;
    feeder->can_wait =
        fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    feeder->readable = must(event_new(base, feeder->can_wait ? STDIN_FILENO : -1,
                                      feeder->can_wait ? EV_READ : 0, on_readable, feeder));
    return feeder;
}

void feeder_feed(struct feeder *feeder, int64_t number)
{
    if (number == feeder->last.number) {
        send_last(feeder);
        return;
    }
    /* Through a timer, so that an endless file leaves the loop time for signals. */
    event_add(feeder->readable, feeder->can_wait ? NULL : &(struct timeval){0});
}

void feeder_destroy(struct feeder *feeder)
{
    if (!feeder)
        return;
    event_free(feeder->readable);
    buffer_clear(&feeder->last.tail);
    free(feeder);
}

struct window window_size(void)
{
    struct winsize size;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0)
            return (struct window){size.ws_row, size.ws_col};
    return (struct window){24, 80};
}
