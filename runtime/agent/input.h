/* Deals a launch's stdin to its tasks. It asks for one piece at a time, once every task that still listens
 * has taken the last, so memory is bounded and the slowest task sets the pace. */
#pragma once

#include "runtime/link/link.h"

struct input;

/* Requests go over `link`, in the name of `job`. */
struct input *input_create(struct event_base *base, struct link *link, int64_t job);
/* Takes NULL. */
void input_destroy(struct input *input);

/* Takes `fd`, and makes it non-blocking. */
void input_add(struct input *input, int fd);
/* Call once every task has been added. */
void input_begin(struct input *input);
/* Takes the bytes. An empty piece is the end. */
void input_deliver(struct input *input, struct buffer *piece);
