/* Reads tasks' output, and sends it on in whole lines.
 *
 * Reading stops while the output window is used up, which pushes back on the tasks' pipes. A line too long to
 * hold goes in pieces, and its stream has the floor meanwhile: no other is read until it ends or falls
 * silent. */
#pragma once

#include "runtime/link/link.h"

struct output;
struct stream;

enum stream_mode {
    STREAM_RAW,     /* the only writer: bytes go as they come */
    STREAM_PROMPTS, /* whole lines, but an unfinished one goes after a pause */
    STREAM_LINES,   /* whole lines only */
};

struct output *output_create(struct event_base *base, struct link *link);
void output_credit(struct output *output, int64_t cost);
/* Its streams must have been destroyed. */
void output_destroy(struct output *output);

/* Owns `fd`, which is non-blocking. Messages copy the numbers of `label`. Calls `ended` once, from the loop,
 * when all has been read; that may destroy the stream. */
struct stream *stream_create(struct output *output, int fd, const struct message *label,
                             enum stream_mode mode, void (*ended)(void *context), void *context);
/* Ends the stream after what it holds now, though some outside process may still have it open. */
void stream_cut(struct stream *stream);
/* Sends any unfinished last line. */
void stream_destroy(struct stream *stream);
