#include "runtime/base/wire.h"

#include <limits.h>
#include <string.h>

#define MOST_NUMBER_BYTES 10

struct wire wire_writer(struct buffer *out)
{
    return (struct wire){.out = out};
}

struct wire wire_reader(const char *data, size_t length)
{
    data = length ? data : "";
    return (struct wire){.next = data, .end = data + length};
}

bool wire_is_reading(const struct wire *wire)
{
    return !wire->out;
}

void wire_check(struct wire *wire, bool holds)
{
    if (!holds) {
        wire->failed = true;
        wire->next = wire->end;
    }
}

bool wire_finish(const struct wire *wire)
{
    return !wire->failed && wire->next == wire->end;
}

/* Seven bits a byte, low bits first, with the sign in the lowest bit. An index takes some 200 numbers in the
 * controller, so these make no call unless the buffer is full. */
static inline void write_number(struct buffer *out, int64_t value)
{
    uint64_t bits = value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
    char *start = buffer_reserve(out, MOST_NUMBER_BYTES);
    char *next = start;
    for (; bits >= 0x80; bits >>= 7)
        *next++ = (char)(bits | 0x80);
    *next++ = (char)bits;
    buffer_commit(out, (size_t)(next - start));
}

static inline int64_t read_number(struct wire *wire)
{
    uint64_t bits = 0;
    const char *next = wire->next;
    for (int shift = 0; shift < 64 && next < wire->end; shift += 7) {
        unsigned char byte = (unsigned char)*next++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            wire->next = next;
            return (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
        }
    }
    wire_check(wire, false);
    return 0;
}

/* Transfers a number that, when read, must lie from `least` to `most`. */
static inline int64_t transfer(struct wire *wire, int64_t value, int64_t least, int64_t most)
{
    if (wire->out) {
        write_number(wire->out, value);
        return value;
    }
    value = read_number(wire);
    wire_check(wire, value >= least && value <= most);
    return wire->failed ? 0 : value;
}

/* Transfers a count of things that each take a byte or more of what follows. */
static int64_t transfer_length(struct wire *wire, int64_t length, int64_t least)
{
    length = transfer(wire, length, least, INT64_MAX);
    if (wire->out)
        return length;
    wire_check(wire, length <= wire->end - wire->next);
    return wire->failed ? 0 : length;
}

void wire_int64(struct wire *wire, int64_t *value)
{
    *value = transfer(wire, *value, INT64_MIN, INT64_MAX);
}

void wire_int(struct wire *wire, int *value)
{
    *value = (int)transfer(wire, *value, INT_MIN, INT_MAX);
}

void wire_bool(struct wire *wire, bool *value)
{
    *value = transfer(wire, *value, 0, 1);
}

int64_t wire_bounded(struct wire *wire, int64_t value, int64_t limit)
{
    return transfer(wire, value, 0, limit - 1);
}

void wire_text(struct wire *wire, char **text)
{
    int64_t length = transfer_length(wire, *text ? (int64_t)strlen(*text) : -1, -1);
    if (length < 0)
        return;
    if (wire->out) {
        buffer_append(wire->out, *text, (size_t)length);
    } else {
        *text = xstrndup(wire->next, (size_t)length);
        wire->next += length;
    }
}

void wire_buffer(struct wire *wire, struct buffer *buffer)
{
    size_t length = (size_t)transfer_length(wire, (int64_t)buffer->length, 0);
    if (wire->out) {
        buffer_append(wire->out, buffer->data, length);
    } else {
        buffer_append(buffer, wire->next, length);
        wire->next += length;
    }
}

void wire_strings(struct wire *wire, struct strings *list)
{
    int64_t count = transfer_length(wire, (int64_t)list->count, 0);
    for (int64_t i = 0; i < count && !wire->failed; i++) {
        char *text = wire->out ? list->items[i] : NULL;
        wire_text(wire, &text);
        wire_check(wire, text);
        if (!wire->out && text)
            strings_adopt(list, text);
    }
}

/* Each number counts from the one before it, so that a range of a ragged set takes two bytes. One that spans
 * less than 2 has no stride. */
static void write_idset(struct buffer *out, const struct idset *set)
{
    size_t count = idset_range_count(set);
    write_number(out, (int64_t)count);
    int64_t reach = 0;
    for (size_t i = 0; i < count; i++) {
        struct idrange range = idset_range(set, i);
        write_number(out, range.first - reach);
        write_number(out, range.last - range.first);
        if (range.last - range.first > 1)
            write_number(out, range.stride);
        reach = range.last;
    }
}

void wire_idset(struct wire *wire, struct idset *set)
{
    if (wire->out) {
        write_idset(wire->out, set);
        return;
    }
    int64_t count = transfer_length(wire, 0, 0);
    int64_t reach = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t first = reach + transfer(wire, 0, i > 0, INT64_MAX - reach);
        int64_t span = transfer(wire, 0, 0, INT64_MAX - first);
        int64_t stride = span > 1 ? transfer(wire, 0, 1, span) : 1;
        wire_check(wire, stride <= 1 || span % stride == 0);
        if (wire->failed)
            return;
        reach = first + span;
        idset_append(set, (struct idrange){first, reach, stride});
    }
}

void *wire_array(struct wire *wire, void *items, size_t *count, size_t size)
{
    *count = (size_t)transfer_length(wire, (int64_t)*count, 0);
    if (wire->out || *count == 0)
        return items;
    size_t capacity = 1;
    while (capacity < *count)
        capacity *= 2;
    return xcalloc(capacity, size);
}
