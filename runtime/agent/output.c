#include "runtime/agent/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/protocol.h"

#define READ_SIZE (128 << 10)
#define LONGEST_HELD (64 << 10)
#define PAUSE_MS 150
#define STDIO_BLOCK 4096
#define PIPE_SIZE (64 << 10)
#define WIDE_PIPE_SIZE (256 << 10)
#define LARGEST_PIPE_SIZE (1 << 20)
/* Large pipes count against a limit for each user, beyond which all of that user's new pipes are tiny. */
#define MOST_WIDE_PIPES 16

struct output {
    struct event_base *base;
    struct link *link;
    int64_t window;
    int64_t cost;     /* of all that has been sent */
    int64_t credited; /* of that */
    uint64_t sent;    /* messages so far */
    struct stream *floor;
    struct stream *held_back;
    struct pipes *pipes;
};

struct stream {
    struct output *output; /* NULL while it is spare */
    struct pipes *pipes;
    int fd;     /* -1 once closed */
    int writer; /* of a kept pipe, else -1 */
    bool at_end;
    struct event *readable;
    struct event *pause; /* made when first needed */
    struct message label;
    enum stream_mode mode;
    const struct stream_handler *handler;
    void *context;
    int copy; /* or -1 */
    bool copy_only;
    bool ends_last_line;
    bool locks_copy;
    bool keeps_open;

    struct buffer unfinished;
    bool line_is_open; /* what was last sent did not end a line */
    bool cut_by_stdio; /* the last read looks like full buffers, so the rest of its line will follow */
    bool wide;
    uint64_t total;
    uint64_t sent_before_pause;
    int64_t remaining; /* once cut, the most that it can still have held; else -1 */

    struct stream *prev, *next; /* while held back or spare; prev is NULL otherwise */
};

struct output *output_create(struct event_base *base, struct link *link, struct pipes *pipes, int64_t window)
{
    struct output *output = xcalloc(1, sizeof *output);
    output->base = base;
    output->link = link;
    output->pipes = pipes;
    output->window = window;
    return output;
}

static bool may_read(const struct stream *stream)
{
    const struct output *output = stream->output;
    return output->cost - output->credited < output->window && (!output->floor || output->floor == stream);
}

static void stop_holding(struct stream *stream)
{
    if (stream->prev)
        DL_DELETE(stream->output->held_back, stream);
    stream->prev = NULL;
}

/* In the order in which they were held back, so that none is starved. */
static void resume(struct output *output)
{
    struct stream *stream, *next;
    DL_FOREACH_SAFE (output->held_back, stream, next) {
        if (!may_read(stream))
            continue;
        stop_holding(stream);
        event_add(stream->readable, NULL);
        event_active(stream->readable, EV_READ, 0);
    }
}

void output_credit(struct output *output, int64_t number)
{
    output->credited = MAX(output->credited, number);
    resume(output);
}

static void yield_floor(struct stream *stream)
{
    if (stream->output->floor != stream)
        return;
    stream->output->floor = NULL;
    resume(stream->output);
}

static void stop_copying(struct stream *stream, int failure)
{
    if (stream->copy < 0)
        return;
    /* A network file system may report a full disk only now. */
    if (close(stream->copy) < 0 && !failure)
        failure = errno;
    stream->copy = -1;
    if (!failure)
        return;
    struct error error;
    error_format(&error, "could not write its output file (%s)", strerror(failure));
    stream->handler->copy_failed(stream->context, error.text);
}

static void write_copy(struct stream *stream, const struct buffer *bytes)
{
    if (stream->locks_copy)
        flock(stream->copy, LOCK_EX);
    int failure = write_all(stream->copy, bytes->data, bytes->length) < 0 ? errno : 0;
    if (stream->locks_copy)
        flock(stream->copy, LOCK_UN);
    if (failure)
        stop_copying(stream, failure);
}

/* Sends the unfinished line, and `data` after it. */
static void send_on(struct stream *stream, const char *data, size_t length, enum output_end end)
{
    bool is_last = end == OUTPUT_LAST;
    if (length + stream->unfinished.length == 0 && !(is_last && stream->line_is_open))
        return;
    struct message message = stream->label;
    message.value = end;
    message.tail = stream->unfinished;
    stream->unfinished = (struct buffer){0};
    buffer_append(&message.tail, data, length);
    if (is_last && stream->ends_last_line)
        buffer_append_text(&message.tail, "\n");
    stream->line_is_open = !is_last && message.tail.data[message.tail.length - 1] != '\n';
    stream->output->sent++;
    if (stream->copy >= 0)
        write_copy(stream, &message.tail);
    if (stream->copy_only) {
        buffer_clear(&message.tail);
        return;
    }
    message.number = stream->output->cost += output_cost(&message);
    link_send(stream->output->link, &message);
}

static void on_pause(evutil_socket_t fd, short what, void *context);

static void await_pause(struct stream *stream)
{
    if (!stream->pause)
        stream->pause = must(evtimer_new(stream->output->base, on_pause, stream));
    timer_set(stream->pause, PAUSE_MS);
    stream->sent_before_pause = stream->output->sent;
}

static int bytes_waiting(const struct stream *stream)
{
    int count = 0;
    ioctl(stream->fd, FIONREAD, &count);
    return count;
}

static void on_pause(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct stream *stream = context;
    bool at_end = stream->at_end;
    /* A last line with no newline waits for the others to fall silent, or theirs would be joined to it. */
    if (!may_read(stream) ||
        (at_end ? stream->output->sent != stream->sent_before_pause : bytes_waiting(stream) > 0)) {
        await_pause(stream);
        return;
    }
    if (stream->mode == STREAM_PROMPTS && (at_end || !stream->cut_by_stdio))
        send_on(stream, NULL, 0, at_end ? OUTPUT_LAST : OUTPUT_MORE);
    yield_floor(stream);
}

static void take(struct stream *stream, const char *data, size_t length)
{
    stream->total += length;
    stream->cut_by_stdio = length % STDIO_BLOCK == 0 || stream->total % STDIO_BLOCK == 0;
    const char *last = stream->mode == STREAM_RAW ? data + length - 1 : memrchr(data, '\n', length);
    size_t whole = last ? (size_t)(last + 1 - data) : 0;
    if (whole > 0) {
        send_on(stream, data, whole, OUTPUT_MORE);
        yield_floor(stream);
    }
    buffer_append(&stream->unfinished, data + whole, length - whole);
    if (stream->unfinished.length >= LONGEST_HELD || stream->output->floor == stream) {
        send_on(stream, NULL, 0, OUTPUT_MID_LINE);
        stream->output->floor = stream;
        await_pause(stream);
    } else if (stream->mode == STREAM_PROMPTS && stream->unfinished.length > 0) {
        await_pause(stream);
    }
}

static void close_pipe(struct stream *stream)
{
    if (stream->fd < 0)
        return;
    event_close(stream->readable);
    if (stream->writer >= 0)
        close(stream->writer);
    stream->fd = -1;
    stream->pipes->wide_count -= stream->wide;
}

static void drop_spare(struct pipes *pipes, struct stream *stream)
{
    DL_DELETE(pipes->spares, stream);
    close_pipe(stream);
    free(stream);
}

void pipes_clear(struct pipes *pipes)
{
    struct stream *stream, *next;
    DL_FOREACH_SAFE (pipes->spares, stream, next)
        drop_spare(pipes, stream);
}

void output_destroy(struct output *output)
{
    free(output);
}

static void reach_end(struct stream *stream)
{
    if (stream->mode == STREAM_PROMPTS && stream->unfinished.length > 0)
        await_pause(stream);
    else
        send_on(stream, NULL, 0, OUTPUT_LAST);
    stream->at_end = true;
    stop_holding(stream);
    yield_floor(stream);
    if (stream->keeps_open)
        event_del(stream->readable);
    else if (stream->writer < 0)
        close_pipe(stream);
    stream->handler->ended(stream->context);
}

static void widen(struct stream *stream)
{
    if (stream->wide || stream->pipes->wide_count == MOST_WIDE_PIPES)
        return;
    stream->wide = true;
    stream->pipes->wide_count++;
    fcntl(stream->fd, F_SETPIPE_SZ, WIDE_PIPE_SIZE);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct stream *stream = context;
    if (stream->at_end) {
        /* Some outside process has been handed this kept pipe. */
        if (stream->handler)
            close_pipe(stream);
        else
            drop_spare(stream->pipes, stream);
        return;
    }
    if (!may_read(stream)) {
        event_del(stream->readable);
        if (!stream->prev)
            DL_APPEND(stream->output->held_back, stream);
        return;
    }
    bool is_cut = stream->remaining >= 0;
    static char space[READ_SIZE];
    ssize_t count = read(fd, space, is_cut ? (size_t)MIN(stream->remaining, READ_SIZE) : READ_SIZE);
    if (count < 0 && errno == EAGAIN && !is_cut)
        return;
    if (count >= PIPE_SIZE)
        widen(stream);
    if (count > 0)
        take(stream, space, (size_t)count);
    if (count <= 0 || (is_cut && (stream->remaining -= count) == 0))
        reach_end(stream);
    else if (is_cut)
        event_active(stream->readable, EV_READ, 0);
}

/* Resets all but the pipe. */
static void assign(struct stream *stream, const struct message *label, enum stream_mode mode,
                   const struct stream_handler *handler, void *context)
{
    *stream = (struct stream){.output = stream->output,
                              .pipes = stream->pipes,
                              .fd = stream->fd,
                              .writer = stream->writer,
                              .readable = stream->readable,
                              .wide = stream->wide,
                              .label = *label,
                              .mode = mode,
                              .handler = handler,
                              .context = context,
                              .copy = -1,
                              .remaining = -1};
}

struct stream *stream_create(struct output *output, int fd, const struct message *label,
                             enum stream_mode mode, const struct stream_handler *handler, void *context)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    *stream = (struct stream){.output = output, .pipes = output->pipes, .fd = fd, .writer = -1};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    stream->readable = must(event_new(output->base, fd, EV_READ | EV_PERSIST, on_readable, stream));
    event_add(stream->readable, NULL);
    assign(stream, label, mode, handler, context);
    return stream;
}

struct stream *stream_create_kept(struct output *output, int *writer, const struct message *label,
                                  enum stream_mode mode, const struct stream_handler *handler, void *context)
{
    struct stream *stream = output->pipes->spares;
    int ends[2];
    if (stream) {
        DL_DELETE(output->pipes->spares, stream);
        stream->output = output;
        assign(stream, label, mode, handler, context);
        /* The last task may have made it non-blocking. */
        fcntl(stream->writer, F_SETFL, 0);
    } else if (pipe2(ends, O_CLOEXEC) == 0) {
        stream = stream_create(output, ends[0], label, mode, handler, context);
        stream->writer = ends[1];
    }
    *writer = stream ? stream->writer : -1;
    return stream;
}

void stream_copy_to(struct stream *stream, int fd, bool only)
{
    stream->copy = fd;
    stream->copy_only = only;
}

void stream_merge_into(struct stream *stream, int fd, bool locks)
{
    stream_copy_to(stream, fd, true);
    stream->locks_copy = locks;
    stream->ends_last_line = true;
}

void stream_keep_open(struct stream *stream)
{
    stream->keeps_open = true;
}

int stream_fd(const struct stream *stream)
{
    return stream->fd;
}

void stream_cut(struct stream *stream)
{
    if (stream->at_end || stream->remaining >= 0)
        return;
    stream->remaining = LARGEST_PIPE_SIZE;
    event_active(stream->readable, EV_READ, 0);
}

void stream_destroy(struct stream *stream, bool forsaken)
{
    send_on(stream, NULL, 0, OUTPUT_LAST);
    stop_holding(stream);
    yield_floor(stream);
    stop_copying(stream, 0);
    event_close(stream->pause);
    buffer_clear(&stream->unfinished);
    if (forsaken && stream->at_end && stream->fd >= 0 && stream->writer >= 0) {
        stream->handler = NULL;
        stream->output = NULL;
        DL_PREPEND(stream->pipes->spares, stream);
        return;
    }
    close_pipe(stream);
    free(stream);
}
