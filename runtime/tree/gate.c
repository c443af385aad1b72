#include "runtime/tree/gate.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/local_socket.h"

#define MOST_STRANGERS 2048
/* A stranger is not evicted sooner, so that in an honest crowd the latecomers wait in the kernel's queue. */
#define GRACE_MS 1000
#define PAUSE_MS 20
#define ACCEPTS_PER_TURN 64

struct stranger {
    struct gate *gate;
    struct handshake *handshake;
    int64_t arrived_ms;
    struct stranger *prev, *next;
};

struct gate {
    struct event_base *base;
    bool is_local;
    const struct terms *terms;
    const struct timing *timing;
    gate_admit *admit;
    struct event *knocked;
    struct event *resume;
    struct event *expiry;
    struct stranger *strangers; /* the oldest first */
    size_t stranger_count;
    size_t most_strangers;
};

static void dismiss(struct gate *gate, struct stranger *stranger)
{
    DL_DELETE(gate->strangers, stranger);
    gate->stranger_count--;
    handshake_destroy(stranger->handshake);
    free(stranger);
}

static void on_handshake(void *context, const struct handshake_result *result)
{
    struct stranger *stranger = context;
    struct gate *gate = stranger->gate;
    if (result->channel)
        gate->admit(gate->terms->context, result->channel, result->ticket);
    dismiss(gate, stranger);
}

static bool evict(struct gate *gate, int64_t least_age_ms)
{
    if (!gate->strangers || now_ms() - gate->strangers->arrived_ms < least_age_ms)
        return false;
    dismiss(gate, gate->strangers);
    return true;
}

static void on_expiry(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct gate *gate = context;
    int64_t patience_ms = timing_handshake_ms(gate->timing);
    while (evict(gate, patience_ms))
        continue;
    if (gate->strangers)
        timer_set(gate->expiry, MAX(gate->strangers->arrived_ms + patience_ms - now_ms(), 1));
}

static void receive_stranger(struct gate *gate, int fd)
{
    struct stranger *stranger = xcalloc(1, sizeof *stranger);
    stranger->gate = gate;
    stranger->arrived_ms = now_ms();
    stranger->handshake =
        handshake_start(gate->base, fd, gate->is_local, AS_LISTENER, gate->terms, on_handshake, stranger);
    DL_APPEND(gate->strangers, stranger);
    if (++gate->stranger_count == 1)
        timer_set(gate->expiry, timing_handshake_ms(gate->timing));
}

static void pause_accepting(struct gate *gate)
{
    event_del(gate->knocked);
    timer_set(gate->resume, PAUSE_MS);
}

static void on_resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct gate *gate = context;
    event_add(gate->knocked, NULL);
}

/* Only the first accept of a turn is known to have someone waiting, so only that one may evict. */
static void on_knocked(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct gate *gate = context;
    if (gate->stranger_count >= gate->most_strangers && !evict(gate, GRACE_MS)) {
        pause_accepting(gate);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN && gate->stranger_count < gate->most_strangers; i++) {
        errno = 0;
        int fd = gate->is_local ? local_accept(listener) : accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            receive_stranger(gate, fd);
            continue;
        }
        bool is_stuck = errno != 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED;
        if (is_stuck && i == 0 && !evict(gate, GRACE_MS))
            pause_accepting(gate);
        return;
    }
}

struct gate *gate_create(struct event_base *base, int listener, bool is_local, const struct terms *terms,
                         const struct timing *timing, gate_admit *admit)
{
    if (listener < 0)
        return NULL;
    struct gate *gate = xcalloc(1, sizeof *gate);
    *gate = (struct gate){base, is_local, terms, timing, admit};
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    gate->most_strangers = MAX(MIN(files.rlim_cur / 4, MOST_STRANGERS), 1);
    gate->knocked = must(event_new(base, listener, EV_READ | EV_PERSIST, on_knocked, gate));
    gate->resume = must(evtimer_new(base, on_resume, gate));
    gate->expiry = must(evtimer_new(base, on_expiry, gate));
    event_add(gate->knocked, NULL);
    return gate;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    while (evict(gate, 0))
        continue;
    event_free(gate->knocked);
    event_free(gate->resume);
    event_free(gate->expiry);
    free(gate);
}
