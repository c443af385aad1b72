#include "runtime/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/units.h"

void buffer_grow(struct buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;
    size_t doubled = buffer->capacity ? 2 * buffer->capacity : 64;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = must(realloc(buffer->data, buffer->capacity));
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), data, length);
    buffer_commit(buffer, length);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_number(struct buffer *buffer, int64_t number)
{
    buffer_append_text(buffer, number_format(number).text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_append_text(buffer, text);
    free(text);
}

void buffer_drop(struct buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

int buffer_read_file(struct buffer *buffer, const char *path, size_t limit, struct error *error)
{
    enum {
        CHUNK = 4096
    };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    size_t start = buffer->length;
    ssize_t count;
    for (;;) {
        char *room = buffer_reserve(buffer, CHUNK);
        count = read(fd, room, MIN(buffer->capacity - buffer->length - 1, limit + 1));
        if (count <= 0)
            break;
        buffer_commit(buffer, (size_t)count);
        if (buffer->length - start > limit)
            break;
    }
    if (count < 0)
        error_format(error, "cannot read %s: %s", path, strerror(errno));
    if (count > 0)
        error_format(error, "%s is larger than the limit of %s", path, size_format((int64_t)limit).text);
    close(fd);
    return count == 0 ? 0 : -1;
}

int buffer_read_plain_file(struct buffer *buffer, const char *path, size_t limit, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", path);
    return buffer_read_file(buffer, path, limit, error);
}
