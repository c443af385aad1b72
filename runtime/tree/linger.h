/* The last moment of a root or a branch. It runs on a loop of its own, because the owner's may have stopped,
 * or be in the middle of a callback. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#define LINGER_MS 1000

/* Unless it is done already: calls `move` with a new loop, and runs that until it is done or time is up.
 * Returns the loop, or NULL, for linger_end() once its events are freed. */
struct event_base *linger(void (*move)(void *context, struct event_base *base),
                          bool (*is_done)(void *context), void *context);
void linger_end(struct event_base *base);
