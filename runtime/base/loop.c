#include "runtime/base/loop.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/alloc.h"
#include "runtime/base/system.h"

struct event_base *loop_create(struct error *error)
{
    /* Output passes through in large pieces. Handing each back to the kernel would halve its speed. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    struct event_config *config = must(event_config_new());
    /* The environment is the tasks', and must not choose Muster's back end. */
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    if (!base)
        error_format(error, "cannot make an event loop: %s", strerror(errno));
    event_config_free(config);
    return base;
}

void timer_set(struct event *timer, int64_t ms)
{
    struct timeval delay = timeval_from_ms(ms);
    evtimer_add(timer, &delay);
}

void event_close(struct event *event)
{
    if (!event)
        return;
    int fd = event_get_fd(event);
    event_free(event);
    if (fd >= 0)
        close(fd);
}

struct event *loop_watch(struct event_base *base, int fd, event_callback_fn callback, void *context)
{
    struct event *event = must(event_new(base, fd, EV_READ | EV_PERSIST, callback, context));
    event_add(event, NULL);
    return event;
}
