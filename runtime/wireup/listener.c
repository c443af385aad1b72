#include "runtime/wireup/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/wireup/loopback.h"

/* A connection that has said nothing yet. */
struct caller {
    struct listener *listener;
    struct event *readable;
    struct caller *prev, *next;
};

struct listener {
    struct listener_pool *pool;
    struct event *readable;
    int port;
    void *context; /* NULL while it is in the pool */
    bool reused;
    bool called;
    struct caller *callers;
    struct listener *next;
};

struct listener_pool {
    struct event_base *base;
    const struct listener_handler *handler;
    struct listener *idle;
};

/* Returns the descriptor, which the event no longer watches. */
static int release_event(struct event *event)
{
    int fd = event_get_fd(event);
    event_free(event);
    return fd;
}

static int release_caller(struct listener *listener, struct caller *caller)
{
    int fd = release_event(caller->readable);
    DL_DELETE(listener->callers, caller);
    free(caller);
    return fd;
}

static void destroy(struct listener *listener)
{
    while (listener->callers)
        close(release_caller(listener, listener->callers));
    close(release_event(listener->readable));
    free(listener);
}

static void on_first_byte(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct caller *caller = context;
    struct listener *listener = caller->listener;
    char byte;
    ssize_t count = recv(fd, &byte, 1, MSG_PEEK);
    if (count < 0 && loopback_would_block())
        return;
    release_caller(listener, caller);
    if (count == 1)
        listener->pool->handler->connected(listener->context, fd, byte);
    else
        close(fd);
}

static void add_caller(struct listener *listener, int fd)
{
    struct caller *caller = xcalloc(1, sizeof *caller);
    caller->listener = listener;
    caller->readable = must(event_new(listener->pool->base, fd, EV_READ | EV_PERSIST, on_first_byte, caller));
    event_add(caller->readable, NULL);
    DL_APPEND(listener->callers, caller);
}

static void on_connection(evutil_socket_t listening, short what, void *context)
{
    (void)what;
    struct listener *listener = context;
    if (!listener->context) {
        LL_DELETE(listener->pool->idle, listener);
        destroy(listener);
        return;
    }
    listener->called = true;
    int fd = loopback_accept(listening);
    if (fd >= 0) {
        add_caller(listener, fd);
    } else if (!loopback_would_block() && errno != ECONNABORTED) {
        struct error error;
        error_format(&error, "cannot accept a task's MPI connection: %s", strerror(errno));
        event_del(listener->readable);
        listener->pool->handler->failed(listener->context, error.text);
    }
}

static struct listener *create(struct listener_pool *pool, struct error *error)
{
    int port;
    int fd = loopback_listen(&port);
    if (fd < 0) {
        error_format(error, "cannot listen on 127.0.0.1 for MPI wire-up: %s", strerror(errno));
        return NULL;
    }
    struct listener *listener = xcalloc(1, sizeof *listener);
    listener->pool = pool;
    listener->port = port;
    listener->readable = must(event_new(pool->base, fd, EV_READ | EV_PERSIST, on_connection, listener));
    event_add(listener->readable, NULL);
    return listener;
}

struct listener *listener_take(struct listener_pool *pool, void *context, struct error *error)
{
    struct listener *listener = pool->idle;
    if (listener)
        pool->idle = listener->next;
    else
        listener = create(pool, error);
    if (listener)
        listener->context = context;
    return listener;
}

void listener_return(struct listener *listener)
{
    if (listener->called) {
        destroy(listener);
        return;
    }
    listener->context = NULL;
    listener->reused = true;
    LL_PREPEND(listener->pool->idle, listener);
}

int listener_port(const struct listener *listener)
{
    return listener->port;
}

bool listener_is_reused(const struct listener *listener)
{
    return listener->reused;
}

bool listener_was_called(const struct listener *listener)
{
    return listener->called;
}

struct listener_pool *listener_pool_create(struct event_base *base, const struct listener_handler *handler)
{
    struct listener_pool *pool = xcalloc(1, sizeof *pool);
    pool->base = base;
    pool->handler = handler;
    return pool;
}

void listener_pool_destroy(struct listener_pool *pool)
{
    struct listener *listener, *next;
    LL_FOREACH_SAFE (pool->idle, listener, next)
        destroy(listener);
    free(pool);
}
