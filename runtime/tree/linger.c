#include "runtime/tree/linger.h"

#include "runtime/base/loop.h"
#include "runtime/base/system.h"

/* No event says that the kernel has sent everything. */
#define POLL_MS 5

static void on_poll(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

struct event_base *linger(void (*move)(void *context, struct event_base *base),
                          bool (*is_done)(void *context), void *context)
{
    struct error ignored;
    struct event_base *base = is_done(context) ? NULL : loop_create(&ignored);
    if (!base)
        return NULL;
    move(context, base);
    struct event *poll = must(evtimer_new(base, on_poll, NULL));
    int64_t deadline_ms = now_ms() + LINGER_MS;
    do {
        timer_set(poll, POLL_MS);
        event_base_loop(base, EVLOOP_ONCE);
    } while (!is_done(context) && now_ms() < deadline_ms);
    event_free(poll);
    return base;
}

void linger_end(struct event_base *base)
{
    if (base)
        event_base_free(base);
}
