/* The event loop that each process runs on its one owning thread. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

#include "runtime/base/error.h"

struct event_base *loop_create(struct error *error);

/* Has `callback` called whenever `fd` is readable. */
struct event *loop_watch(struct event_base *base, int fd, event_callback_fn callback, void *context);

/* Starts or restarts a timer. */
void timer_set(struct event *timer, int64_t ms);

/* Frees an event, closing its descriptor if it has one. Takes NULL. */
void event_close(struct event *event);
