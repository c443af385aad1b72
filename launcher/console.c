#include "launcher/console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/writer.h"
#include "runtime/base/loop.h"
#include "runtime/base/printable.h"
#include "runtime/link/protocol.h"

#define ERASE_LINE "\r\033[K"
#define WIDE_COPY 32

/* A file, pipe or terminal. When stdout and stderr are the same one they share it, so lines stay whole there.
 */
struct destination {
    struct writer *writer;
    bool line_is_open;
    struct message opener; /* whose line that is */
    bool shows_progress;
    bool is_dropped;
};

struct console {
    struct destination destinations[2];
    struct destination *out;
    struct destination *err;
    bool has_terminal;
    struct event *written;
    void (*changed)(void *context);
    void *context;
};

static void on_written(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct console *console = context;
    eventfd_t count;
    eventfd_read(fd, &count);
    console->changed(console->context);
}

/* A file that was opened twice has two offsets; writing through one of them keeps both streams. */
static bool stdout_is_stderr(void)
{
    struct stat out;
    struct stat err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino;
}

struct console *console_create(struct event_base *base, void (*changed)(void *context), void *context,
                               struct error *error)
{
    int notify = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (notify < 0) {
        error_format(error, "cannot set up the output: %s", strerror(errno));
        return NULL;
    }
    struct console *console = xcalloc(1, sizeof *console);
    console->destinations[0].writer = writer_create(STDOUT_FILENO, notify);
    console->destinations[1].writer = writer_create(STDERR_FILENO, notify);
    console->out = &console->destinations[0];
    console->err = &console->destinations[!stdout_is_stderr()];
    const char *terminal = getenv("TERM");
    console->has_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    console->written = must(event_new(base, notify, EV_READ | EV_PERSIST, on_written, console));
    event_add(console->written, NULL);
    console->changed = changed;
    console->context = context;
    return console;
}

void console_destroy(struct console *console)
{
    if (!console)
        return;
    writer_destroy(console->destinations[0].writer);
    writer_destroy(console->destinations[1].writer);
    event_close(console->written);
    free(console);
}

static void put_text(struct destination *destination, const char *text)
{
    struct buffer bytes = {0};
    buffer_append_text(&bytes, text);
    writer_put(destination->writer, &bytes);
}

static void erase_progress(struct destination *destination)
{
    if (destination->shows_progress)
        put_text(destination, ERASE_LINE);
    destination->shows_progress = false;
}

static void close_line(struct destination *destination)
{
    if (destination->line_is_open)
        put_text(destination, "\n");
    destination->line_is_open = false;
}

/* Most labels and lines are short, and a copy of fixed size is much quicker than a call. Both sides have
 * room. */
static char *copy_short(char *to, const char *from, size_t length, size_t readable)
{
    if (length <= WIDE_COPY && readable >= WIDE_COPY)
        memcpy(to, from, WIDE_COPY);
    else
        memcpy(to, from, length);
    return to + length;
}

static void add_labels(struct buffer *out, const struct buffer *text, const char *label, bool continues)
{
    char padded[WIDE_COPY] = {0};
    size_t label_length = strlen(label);
    bool is_short = label_length < WIDE_COPY;
    if (is_short) {
        memcpy(padded, label, label_length + 1);
        label = padded;
    }
    const char *end = buffer_text(text) + text->length;
    buffer_reserve(out, text->length + text->length / 4);
    for (const char *line = buffer_text(text); line < end; continues = false) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline + 1 : end) - line);
        size_t room = label_length + length + WIDE_COPY;
        char *to = out->length + room < out->capacity ? out->data + out->length : buffer_reserve(out, room);
        if (!continues)
            to = copy_short(to, label, label_length, is_short ? WIDE_COPY : 0);
        out->length = (size_t)(copy_short(to, line, length, (size_t)(end - line)) - out->data);
        line += length;
    }
    buffer_commit(out, 0);
}

char *console_label(const char *step, bool indexed, int tasks, const struct message *message)
{
    struct buffer label = {0};
    buffer_append_text(&label, step);
    if (indexed) {
        buffer_append_text(&label, "/");
        buffer_append_number(&label, message->index);
    }
    if (tasks > 1) {
        buffer_append_text(&label, "[");
        buffer_append_number(&label, message->rank);
        buffer_append_text(&label, "]");
    }
    buffer_append_text(&label, ": ");
    return buffer_take(&label);
}

void console_close_lines(struct console *console)
{
    close_line(console->out);
    close_line(console->err);
}

static bool same_source(const struct message *one, const struct message *other)
{
    return one->step == other->step && one->index == other->index && one->rank == other->rank &&
           one->code == other->code;
}

void console_output(struct console *console, struct message *message, const char *label)
{
    struct destination *destination = message->code == STDERR_FILENO ? console->err : console->out;
    struct buffer *text = &message->tail;
    bool is_last = message->value == OUTPUT_LAST;
    if (destination->is_dropped)
        return;
    erase_progress(console->err);
    if (label && text->length > 0 && !same_source(message, &destination->opener))
        close_line(destination);
    bool continues = destination->line_is_open;
    if (text->length > 0) {
        destination->line_is_open = text->data[text->length - 1] != '\n';
        destination->opener = (struct message){
            .step = message->step, .index = message->index, .rank = message->rank, .code = message->code};
    }
    if (!label) {
        writer_put(destination->writer, text);
        return;
    }
    struct buffer labelled = {0};
    add_labels(&labelled, text, label, continues);
    writer_put(destination->writer, &labelled);
    buffer_clear(&labelled);
    if (is_last && same_source(message, &destination->opener))
        close_line(destination);
}

void console_say(struct console *console, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    erase_progress(console->err);
    close_line(console->err);
    struct buffer line = {0};
    buffer_append_text(&line, "muster: ");
    printable_append_lines(&line, text);
    writer_put(console->err->writer, &line);
    free(text);
}

bool console_has_terminal(const struct console *console)
{
    return console->has_terminal;
}

void console_progress(struct console *console, const char *text)
{
    struct destination *destination = console->err;
    if (!*text || destination->line_is_open) {
        erase_progress(destination);
        return;
    }
    if (writer_backlog(destination->writer) > 0)
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    struct buffer line = {0};
    buffer_append_text(&line, ERASE_LINE);
    printable_append(&line, text, size.ws_col ? size.ws_col - 1U : 79);
    writer_put(destination->writer, &line);
    destination->shows_progress = true;
}

void console_watch_readers(struct console *console)
{
    for (size_t i = 0; i < COUNT_OF(console->destinations); i++)
        writer_is_stalled(console->destinations[i].writer);
}

bool console_drop_stalled(struct console *console)
{
    bool dropped = false;
    for (size_t i = 0; i < COUNT_OF(console->destinations); i++) {
        struct destination *destination = &console->destinations[i];
        if (!destination->is_dropped && writer_is_stalled(destination->writer))
            dropped = destination->is_dropped = true;
    }
    return dropped;
}

size_t console_backlog(const struct console *console)
{
    size_t backlog = 0;
    for (size_t i = 0; i < COUNT_OF(console->destinations); i++)
        backlog += console->destinations[i].is_dropped ? 0 : writer_backlog(console->destinations[i].writer);
    return backlog;
}

int console_failure(const struct console *console)
{
    int failure = writer_failure(console->out->writer);
    return failure ? failure : writer_failure(console->err->writer);
}
