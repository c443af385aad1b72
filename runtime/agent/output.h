/* Reads the output of one job's tasks, and sends it on in whole lines.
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

struct stream_handler {
    /* All has been read. Called once, from the loop, and may destroy the stream. */
    void (*ended)(void *context);
    void (*copy_failed)(void *context, const char *why);
};

/* What all of an agent's jobs share. A zeroed one is empty. */
struct pipes {
    struct stream *spares; /* kept pipes that await a task */
    int wide_count;
};

void pipes_clear(struct pipes *pipes);

struct output *output_create(struct event_base *base, struct link *link, struct pipes *pipes, int64_t window);
/* As MESSAGE_CREDIT. */
void output_credit(struct output *output, int64_t number);
/* Its streams must have been destroyed. Takes NULL. */
void output_destroy(struct output *output);

/* Owns `fd`, which is non-blocking. Messages copy the numbers of `label`. */
struct stream *stream_create(struct output *output, int fd, const struct message *label,
                             enum stream_mode mode, const struct stream_handler *handler, void *context);
/* The same for a pipe whose writing end, `*writer`, the stream owns too. It ends only when it is cut.
 * Making and watching a task's pipes costs more than all the rest of starting it, so these are used again.
 * Returns NULL with errno. */
struct stream *stream_create_kept(struct output *output, int *writer, const struct message *label,
                                  enum stream_mode mode, const struct stream_handler *handler, void *context);
/* Writes the stream to the file `fd` as well, or `only` there. Takes `fd`. */
void stream_copy_to(struct stream *stream, int fd, bool only);
/* Writes it only to a file that other streams write to as well, so an unfinished last line gets a newline.
 * Appending is not atomic on NFS, so where other machines write too, each write `locks` the file. */
void stream_merge_into(struct stream *stream, int fd, bool locks);
/* For a terminal's master: closing it would hang up a task that has merely closed its own descriptors. */
void stream_keep_open(struct stream *stream);
/* -1 once all has been read. */
int stream_fd(const struct stream *stream);
/* Ends the stream after what it holds now, though some outside process may still have it open. */
void stream_cut(struct stream *stream);
/* Sends any unfinished last line. `forsaken` says that none of its writers' descendants is left. */
void stream_destroy(struct stream *stream, bool forsaken);
