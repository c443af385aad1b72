/* Takes libevent's place, and the clock's, by the linker's --wrap. Each process runs its callbacks in order,
 * but the processes take turns at random, and time leaps whenever none has anything to do. */
#include "tests/simulation/simulation.h"

struct event {
    struct event_base *process;
    event_callback_fn callback;
    void (*action)(void *context);
    void *context;
    bool is_once;
    bool has_timed_out;
    int64_t due_ms;
    struct event *prev, *next; /* among its process's active ones */
    struct event *timer_prev, *timer_next;
};

struct event_base {
    struct event *active;
    int64_t frozen_until_ms;
    struct event_base *prev, *next;
};

static struct event_base *processes;
static struct event *timers; /* the soonest is first */
static int64_t booted_ms;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(event_new) __wrap_event_new;
__typeof__(event_free) __wrap_event_free;
__typeof__(event_add) __wrap_event_add;
__typeof__(event_del) __wrap_event_del;
__typeof__(event_active) __wrap_event_active;
__typeof__(event_pending) __wrap_event_pending;
__typeof__(event_get_fd) __wrap_event_get_fd;
__typeof__(event_base_once) __wrap_event_base_once;
__typeof__(now_ms) __wrap_now_ms;
__typeof__(token_create) __wrap_token_create;

struct event *__wrap_event_new(struct event_base *base, evutil_socket_t fd, short what,
                               event_callback_fn callback, void *context)
{
    REQUIRE(fd < 0 && what == 0, "the simulation has no descriptors to watch");
    struct event *event = xcalloc(1, sizeof *event);
    *event = (struct event){base, callback, .context = context};
    return event;
}

int __wrap_event_del(struct event *event)
{
    LIST_KEEP(event->process->active, event, prev, next, false);
    LIST_KEEP(timers, event, timer_prev, timer_next, false);
    event->has_timed_out = false;
    return 0;
}

void __wrap_event_free(struct event *event)
{
    __wrap_event_del(event);
    free(event);
}

int __wrap_event_add(struct event *event, const struct timeval *delay)
{
    if (event->has_timed_out)
        __wrap_event_del(event);
    LIST_KEEP(timers, event, timer_prev, timer_next, false);
    event->due_ms = sim.now_ms + delay->tv_sec * 1000 + delay->tv_usec / 1000;
    struct event *later = timers;
    while (later && later->due_ms <= event->due_ms)
        later = later->timer_next;
    DL_PREPEND_ELEM2(timers, later, event, timer_prev, timer_next);
    return 0;
}

void __wrap_event_active(struct event *event, int what, short calls)
{
    (void)what;
    (void)calls;
    LIST_KEEP(event->process->active, event, prev, next, true);
}

int __wrap_event_pending(const struct event *event, short what, struct timeval *due)
{
    (void)due;
    return event->timer_prev || event->prev ? what : 0;
}

evutil_socket_t __wrap_event_get_fd(const struct event *event)
{
    (void)event;
    return -1;
}

int __wrap_event_base_once(struct event_base *base, evutil_socket_t fd, short what,
                           event_callback_fn callback, void *context, const struct timeval *delay)
{
    struct event *event = __wrap_event_new(base, fd, (short)(what & ~EV_TIMEOUT), callback, context);
    event->is_once = true;
    return __wrap_event_add(event, delay ? delay : &(struct timeval){0});
}

int64_t __wrap_now_ms(void)
{
    return sim.now_ms - booted_ms + 1;
}

struct token __wrap_token_create(void)
{
    struct token token = {{0}};
    for (size_t i = 0; i < sizeof token.text - 1; i++)
        token.text[i] = (char)('a' + draw(26));
    return token;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void clock_reboot(void)
{
    booted_ms = sim.now_ms;
}

struct event_base *process_create(void)
{
    struct event_base *process = xcalloc(1, sizeof *process);
    DL_APPEND(processes, process);
    return process;
}

static void drop_leftover(struct event *event)
{
    REQUIRE(event->is_once, "an event has outlived its process");
    event_free(event);
}

void process_destroy(struct event_base *process)
{
    struct event *event, *next;
    DL_FOREACH_SAFE2 (timers, event, next, timer_next)
        if (event->process == process)
            drop_leftover(event);
    DL_FOREACH_SAFE (process->active, event, next)
        drop_leftover(event);
    DL_DELETE(processes, process);
    free(process);
}

struct event *process_timer(struct event_base *process, void (*action)(void *context), void *context)
{
    struct event *event = evtimer_new(process, NULL, context);
    event->action = action;
    return event;
}

void process_later(struct event_base *process, int64_t ms, void (*action)(void *context), void *context)
{
    struct event *event = process_timer(process, action, context);
    event->is_once = true;
    timer_set(event, ms);
}

static void on_thaw(void *context)
{
    (void)context;
}

void process_freeze(struct event_base *process, int64_t ms)
{
    process->frozen_until_ms = sim.now_ms + ms;
    process_later(process, ms, on_thaw, NULL);
}

static struct event_base *choose_process(void)
{
    while (timers && timers->due_ms <= sim.now_ms) {
        struct event *event = timers;
        LIST_KEEP(timers, event, timer_prev, timer_next, false);
        event->has_timed_out = true;
        event_active(event, EV_TIMEOUT, 0);
    }
    struct event_base *chosen = NULL;
    int64_t count = 0;
    for (struct event_base *process = processes; process; process = process->next)
        if (process->active && process->frozen_until_ms <= sim.now_ms && one_in(++count))
            chosen = process;
    return chosen;
}

struct event_base *processes_step(void)
{
    sim.now_ms += one_in(50);
    struct event_base *process;
    while (!(process = choose_process()) && timers)
        sim.now_ms = timers->due_ms;
    if (!process)
        return NULL;
    struct event event = *process->active;
    if (event.is_once)
        event_free(process->active);
    else
        event_del(process->active);
    sim.turn++;
    if (event.action)
        event.action(event.context);
    else
        event.callback(-1, EV_TIMEOUT, event.context);
    return process;
}
