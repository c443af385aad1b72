/* The loopback port on which a world's tasks reach the agent, whichever protocol they speak.
 * One that nobody has connected to is kept for the next world, so plain tasks cost no system call. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "runtime/base/error.h"

struct listener_pool;
struct listener;

/* Neither may return the listener. */
struct listener_handler {
    /* A process of this user has connected and spoken. Takes the non-blocking `fd`, with nothing read. */
    void (*connected)(void *context, int fd, char first_byte);
    /* It accepts no more. */
    void (*failed)(void *context, const char *why);
};

struct listener_pool *listener_pool_create(struct event_base *base, const struct listener_handler *handler);
/* Every listener must have been returned. */
void listener_pool_destroy(struct listener_pool *pool);

struct listener *listener_take(struct listener_pool *pool, void *context, struct error *error);
void listener_return(struct listener *listener);

int listener_port(const struct listener *listener);
/* Whether an earlier world had it. */
bool listener_is_reused(const struct listener *listener);
/* Whether anything has connected, in which case returning it closes it. */
bool listener_was_called(const struct listener *listener);
