/* A message, and its form as bytes: a four-byte length, the numbers, then the tail. */
#pragma once

#include <sys/types.h>

#include "runtime/base/wire.h"

#define FRAME_LIMIT (1 << 30)
/* A buffer of this capacity takes any frame that has no tail, without growing. */
#define FRAME_HEAD_ROOM 96

/* Types up to this one have the same form in every version, with no `node` or `number`. */
#define LAST_LASTING_TYPE 2

/* Each protocol says which fields its types use; the others stay zero. */
struct message {
    int type;
    int step;
    int rank;
    int code;
    int64_t job;
    int64_t index;
    int64_t serial; /* names an attempt, among all of an instance's */
    int64_t value;
    int64_t node;       /* its id or its incarnation */
    int64_t number;     /* a place in some sequence */
    struct buffer tail; /* bytes, or a structure written with a wire */
};

void frame_encode(const struct message *message, struct buffer *out);

/* Decodes the frame at the start of `data` into a message whose tail the caller clears.
 * Returns the frame's length, 0 if it is not all there yet, or -1 if it is malformed or over the limit. */
ssize_t frame_decode(const char *data, size_t length, struct message *message);

struct wire message_reader(const struct message *message);

/* With a tail of its own. */
struct message message_copy(const struct message *message);
