#include "launcher/feeder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/link/protocol.h"

#define PIECE_SIZE (256 << 10)

struct feeder {
    struct link *link;
    struct event *readable;
    bool can_wait; /* a file is always ready, and cannot be watched */
};

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct feeder *feeder = context;
    struct message message = {.type = MESSAGE_INPUT};
    ssize_t count = read(STDIN_FILENO, buffer_reserve(&message.tail, PIECE_SIZE), PIECE_SIZE);
    if (count < 0 && errno == EAGAIN) {
        buffer_clear(&message.tail);
        feeder_feed(feeder);
        return;
    }
    buffer_commit(&message.tail, count > 0 ? (size_t)count : 0);
    link_send(feeder->link, &message);
}

struct feeder *feeder_create(struct event_base *base, struct link *link)
{
    struct feeder *feeder = xcalloc(1, sizeof *feeder);
    struct stat status;
    feeder->link = link;
    feeder->can_wait =
        fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    feeder->readable = must(event_new(base, feeder->can_wait ? STDIN_FILENO : -1,
                                      feeder->can_wait ? EV_READ : 0, on_readable, feeder));
    return feeder;
}

void feeder_feed(struct feeder *feeder)
{
    /* Through a timer, so that an endless file leaves the loop time for signals. */
    event_add(feeder->readable, feeder->can_wait ? NULL : &(struct timeval){0});
}

void feeder_destroy(struct feeder *feeder)
{
    if (feeder)
        event_free(feeder->readable);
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
