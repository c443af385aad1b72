/* Growing bytes. A zeroed buffer is empty; once it has storage, a NUL follows its last byte. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

/* For buffer_reserve(). */
void buffer_grow(struct buffer *buffer, size_t length);

/* Returns room for `length` more bytes at the end, which buffer_commit() then adds. */
NEVER_NULL static inline char *buffer_reserve(struct buffer *buffer, size_t length)
{
    if (!buffer->data || buffer->length + length >= buffer->capacity)
        buffer_grow(buffer, length);
    return buffer->data + buffer->length;
}

static inline void buffer_commit(struct buffer *buffer, size_t length)
{
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *data, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_number(struct buffer *buffer, int64_t number);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Removes bytes from the front. */
void buffer_drop(struct buffer *buffer, size_t length);

/* The contents as a string, "" when empty. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);

/* Hands the contents to the caller, as a string to free, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);

/* Frees the contents and leaves the buffer empty. */
void buffer_clear(struct buffer *buffer);

/* Appends a whole file. Fails, naming the file, if it cannot be read or has more than `limit` bytes. */
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit, struct error *error);

/* The same, but refuses a pipe or a device, which might never end or answer. */
int buffer_read_plain_file(struct buffer *buffer, const char *path, size_t limit, struct error *error);
