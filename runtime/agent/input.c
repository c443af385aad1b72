#include "runtime/agent/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/link/protocol.h"

struct listener {
    struct input *input;
    struct event *writable;
    size_t taken;
    struct listener *prev, *next;
};

struct input {
    struct event_base *base;
    struct link *link;
    int64_t job;
    struct listener *listeners;
    struct buffer piece;
    int64_t pieces; /* asked for so far */
    int behind;     /* listeners that have not taken all of it */
};

struct input *input_create(struct event_base *base, struct link *link, int64_t job)
{
    struct input *input = xcalloc(1, sizeof *input);
    *input = (struct input){.base = base, .link = link, .job = job};
    return input;
}

static void drop(struct input *input, struct listener *listener)
{
    DL_DELETE(input->listeners, listener);
    event_close(listener->writable);
    free(listener);
}

static void drop_all(struct input *input)
{
    struct listener *listener, *next;
    DL_FOREACH_SAFE (input->listeners, listener, next)
        drop(input, listener);
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    drop_all(input);
    buffer_clear(&input->piece);
    free(input);
}

void input_begin(struct input *input)
{
    int64_t number = input->listeners ? ++input->pieces : NO_INPUT;
    link_send(input->link,
              &(struct message){.type = MESSAGE_INPUT_WANTED, .job = input->job, .number = number});
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct listener *listener = context;
    struct input *input = listener->input;
    ssize_t count = write(fd, input->piece.data + listener->taken, input->piece.length - listener->taken);
    if (count < 0 && errno != EAGAIN) {
        drop(input, listener);
    } else if ((listener->taken += count > 0 ? (size_t)count : 0) < input->piece.length) {
        event_add(listener->writable, NULL);
        return;
    }
    if (--input->behind == 0)
        input_begin(input);
}

void input_add(struct input *input, int fd)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    listener->input = input;
    listener->writable = must(event_new(input->base, fd, EV_WRITE, on_writable, listener));
    DL_APPEND(input->listeners, listener);
}

void input_deliver(struct input *input, struct buffer *piece)
{
    if (piece->length == 0) {
        drop_all(input);
        return;
    }
    buffer_clear(&input->piece);
    input->piece = *piece;
    *piece = (struct buffer){0};
    struct listener *listener;
    DL_FOREACH (input->listeners, listener) {
        listener->taken = 0;
        input->behind++;
        event_active(listener->writable, EV_WRITE, 0);
    }
}
