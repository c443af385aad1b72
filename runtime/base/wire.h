/* Turns values into bytes and back. A wire either writes or reads, and each call does whichever that is,
 * so one function describes a structure in both directions. Read into zeroed values.
 * After bad input every read gives zeroes, and wire_finish() says so. */
#pragma once

#include "runtime/base/idset.h"
#include "runtime/base/strlist.h"

struct wire {
    struct buffer *out; /* NULL when reading */
    const char *next;
    const char *end;
    bool failed;
};

struct wire wire_writer(struct buffer *out);
struct wire wire_reader(const char *data, size_t length);
bool wire_is_reading(const struct wire *wire);
/* Marks the input as bad unless `holds`. */
void wire_check(struct wire *wire, bool holds);
/* Whether all of the input was read, and was well formed. */
bool wire_finish(const struct wire *wire);

void wire_int64(struct wire *wire, int64_t *value);
void wire_int(struct wire *wire, int *value);
void wire_bool(struct wire *wire, bool *value);
/* The string may be NULL. */
void wire_text(struct wire *wire, char **text);
void wire_buffer(struct wire *wire, struct buffer *buffer);
void wire_strings(struct wire *wire, struct strings *list);
void wire_idset(struct wire *wire, struct idset *set);

/* For an enumeration, or a position, from 0 to `limit` - 1. */
int64_t wire_bounded(struct wire *wire, int64_t value, int64_t limit);
#define WIRE_BOUNDED(wire, value, limit) ((value) = (__typeof__(value))wire_bounded(wire, value, limit))

/* Transfers an array's length, and when reading makes its zeroed elements; the caller transfers each.
 * An array that was read may go on growing with ARRAY_PUSH. */
void *wire_array(struct wire *wire, void *items, size_t *count, size_t size);
#define WIRE_ARRAY(wire, items, count) ((items) = wire_array(wire, items, &(count), sizeof *(items)))
