#include "runtime/tree/dial.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/local_socket.h"
#include "runtime/tree/address.h"
#include "runtime/tree/chore.h"

#define STAGGER_MS 250
#define CONNECT_MS 2500 /* enough for the kernel to repeat a lost SYN */
#define FIRST_RETRY_MS 2
#define LAST_RETRY_MS 1000
#define LOOK_UP_AGAIN_MS 10000
#define MOST_WAYS 64
#define NO_ANSWER "it took the connection and did not answer"

struct way {
    struct dial *dial;
    char *address;
    int64_t target;
    bool is_proven;
    bool has_started;
    struct event *timer; /* ends an attempt, or starts the next */
    int64_t retry_ms;

    /* An attempt has one of these at a time. */
    struct chore *lookup;
    struct event *connecting;
    struct handshake *handshake;
    struct channel *channel;

    bool is_resolved; /* a host name, for which other ways stand */
    bool has_failed;  /* in this round */
    enum setback setback;
    char *why;
    struct way *prev, *next;
};

struct dial {
    struct event_base *base;
    const struct terms *terms;
    struct timing timing;
    int64_t node;
    const struct dial_handler *handler;
    struct event *stagger;
    struct way *ways;
    size_t way_count;
};

struct lookup {
    char *address;
    struct addrinfo *found;
    struct error error;
};

static void on_timer(evutil_socket_t fd, short what, void *context);

static void add_after(struct dial *dial, struct way *before, const char *address, int64_t target,
                      bool is_proven)
{
    struct way *way;
    DL_FOREACH (dial->ways, way)
        if (way->target == target && strcmp(way->address, address) == 0)
            return;
    if (dial->way_count == MOST_WAYS)
        return;
    way = xcalloc(1, sizeof *way);
    *way = (struct way){dial, xstrdup(address), target, is_proven, .retry_ms = FIRST_RETRY_MS};
    way->timer = must(evtimer_new(dial->base, on_timer, way));
    DL_APPEND_ELEM(dial->ways, before, way);
    dial->way_count++;
}

void dial_add(struct dial *dial, const char *address, int64_t target, bool is_proven)
{
    add_after(dial, dial->ways ? dial->ways->prev : NULL, address, target, is_proven);
}

static void end_attempt(struct way *way)
{
    chore_cancel(way->lookup);
    event_close(way->connecting);
    handshake_destroy(way->handshake);
    channel_destroy(way->channel);
    way->lookup = NULL;
    way->connecting = NULL;
    way->handshake = NULL;
    way->channel = NULL;
}

/* A proven address speaks for the root. Of the others, any may lead to some other machine, and a local socket
 * may be another machine's. */
static enum setback judge_round(const struct dial *dial)
{
    bool is_refused = false, has_local = false, are_all_gone = true;
    const struct way *way;
    DL_FOREACH (dial->ways, way) {
        if (way->is_proven)
            return way->setback;
        if (way->target != THE_ROOT || way->is_resolved)
            continue;
        is_refused |= way->setback == SETBACK_REFUSED;
        has_local |= way->address[0] == LOCAL_PREFIX;
        are_all_gone &= way->setback == SETBACK_GONE;
    }
    return is_refused ? SETBACK_REFUSED : has_local && are_all_gone ? SETBACK_GONE : SETBACK_UNREACHED;
}

static void report_if_round_is_over(struct dial *dial)
{
    struct way *way;
    DL_FOREACH (dial->ways, way)
        if (!way->has_failed && !way->is_resolved)
            return;
    struct buffer why = {0};
    DL_FOREACH (dial->ways, way) {
        if (!way->is_resolved)
            buffer_printf(&why, "%s%s: %s", why.length ? "; " : "", way->address, way->why);
        way->has_failed = false;
    }
    dial->handler->failed(dial->terms->context, judge_round(dial),
                          why.length ? why.data : "no address is known");
    buffer_clear(&why);
}

/* The dial may be gone after either of these two. */
static void count_failure(struct way *way, enum setback setback, char *why)
{
    struct dial *dial = way->dial;
    if (!way->why && evtimer_pending(dial->stagger, NULL))
        timer_set(dial->stagger, 0);
    free(way->why);
    way->why = why;
    way->setback = setback;
    way->has_failed = true;
    way->is_resolved = false;
    report_if_round_is_over(dial);
}

static void fail(struct way *way, enum setback setback, const char *why)
{
    char *copy = xstrdup(why);
    end_attempt(way);
    timer_set(way->timer, way->retry_ms * 3 / 4 + random_id() % (way->retry_ms / 2 + 1));
    way->retry_ms = MIN(way->retry_ms * 2, LAST_RETRY_MS);
    count_failure(way, setback, copy);
}

static void fail_with_errno(struct way *way, int cause)
{
    fail(way, cause == ECONNREFUSED ? SETBACK_GONE : SETBACK_UNREACHED, strerror(cause));
}

static void on_first_packet(void *context, const struct packet *packet)
{
    struct way *way = context;
    struct dial *dial = way->dial;
    struct path path;
    if (!path_read(&path, packet, dial->node, way->address) || path_parent(&path) != way->target) {
        path_clear(&path);
        fail(way, SETBACK_UNREACHED, "another node answers there");
        return;
    }
    struct channel *channel = way->channel;
    way->channel = NULL;
    dial->handler->reached(dial->terms->context, channel, &path, xstrdup(way->address));
}

static void on_closed(void *context)
{
    fail(context, SETBACK_UNREACHED, "it hung up");
}

static void on_handshake(void *context, const struct handshake_result *result)
{
    static const struct channel_handler handler = {on_first_packet, on_closed};
    struct way *way = context;
    if (!result->channel) {
        fail(way, result->is_refusal ? SETBACK_REFUSED : SETBACK_UNREACHED, result->why);
        return;
    }
    way->channel = result->channel;
    channel_listen(way->channel, &handler, way);
    handshake_destroy(way->handshake);
    way->handshake = NULL;
}

static void greet(struct way *way, int fd)
{
    struct dial *dial = way->dial;
    way->handshake = handshake_start(dial->base, fd, way->address[0] == LOCAL_PREFIX, AS_CONNECTOR,
                                     dial->terms, on_handshake, way);
    timer_set(way->timer, timing_handshake_ms(&dial->timing));
}

static void on_connected(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct way *way = context;
    int cause = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause) {
        fail_with_errno(way, cause);
        return;
    }
    event_free(way->connecting);
    way->connecting = NULL;
    greet(way, fd);
}

static void connect_tcp(struct way *way, const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0)
        way->connecting = must(event_new(way->dial->base, fd, EV_WRITE, on_connected, way));
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        fail_with_errno(way, errno);
        return;
    }
    event_add(way->connecting, NULL);
    timer_set(way->timer, CONNECT_MS);
}

static void connect_locally(struct way *way)
{
    errno = 0;
    int fd = local_connect(way->address + 1);
    if (fd >= 0)
        greet(way, fd);
    else if (errno)
        fail_with_errno(way, errno);
    else
        fail(way, SETBACK_REFUSED, "the instance belongs to another user; run as that user");
}

static void look_up(void *data)
{
    struct lookup *lookup = data;
    lookup->found = address_resolve(lookup->address, 0, &lookup->error);
}

static void release_lookup(void *data)
{
    struct lookup *lookup = data;
    if (lookup->found)
        freeaddrinfo(lookup->found);
    free(lookup->address);
    free(lookup);
}

/* Each of the host's addresses becomes a way of its own. */
static void on_looked_up(void *context, void *data)
{
    struct way *way = context;
    struct lookup *lookup = data;
    way->lookup = NULL;
    if (!lookup->found) {
        fail(way, SETBACK_UNREACHED, lookup->error.text);
        return;
    }
    struct way *last = way;
    for (const struct addrinfo *each = lookup->found; each; each = each->ai_next) {
        char *ip = address_ip(each->ai_addr);
        char *address = address_join(ip, address_port(each->ai_addr));
        size_t count_before = way->dial->way_count;
        add_after(way->dial, last, address, way->target, false);
        last = way->dial->way_count > count_before ? last->next : last;
        free(address);
        free(ip);
    }
    way->is_resolved = true;
    timer_set(way->timer, LOOK_UP_AGAIN_MS);
    timer_set(way->dial->stagger, 0);
}

static void start_lookup(struct way *way)
{
    static const struct chore_kind looking_up = {look_up, on_looked_up, release_lookup};
    struct lookup *lookup = xcalloc(1, sizeof *lookup);
    lookup->address = xstrdup(way->address);
    struct error error;
    way->lookup = chore_start(way->dial->base, &looking_up, lookup, way, &error);
    if (!way->lookup)
        fail(way, SETBACK_UNREACHED, error.text);
}

static void attempt(struct way *way)
{
    if (way->address[0] == LOCAL_PREFIX) {
        connect_locally(way);
        return;
    }
    struct error ignored;
    struct addrinfo *numeric = address_resolve(way->address, AI_NUMERICHOST, &ignored);
    if (numeric) {
        connect_tcp(way, numeric);
        freeaddrinfo(numeric);
    } else {
        start_lookup(way);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct way *way = context;
    if (way->connecting) {
        fail_with_errno(way, ETIMEDOUT);
    } else if (!way->handshake && !way->channel) {
        attempt(way);
    } else if (way->address[0] != LOCAL_PREFIX) {
        fail(way, SETBACK_UNREACHED, NO_ANSWER);
    } else {
        /* Fresh local connections would only fill the listener's queue, until connecting blocked. */
        timer_set(way->timer, timing_handshake_ms(&way->dial->timing));
        count_failure(way, SETBACK_UNREACHED, xstrdup(NO_ANSWER));
    }
}

/* An orphan must be through all of its ways well within the node-timeout, however short that is. */
static void on_stagger(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct dial *dial = context;
    struct way *way = dial->ways;
    while (way && way->has_started)
        way = way->next;
    if (!way) {
        report_if_round_is_over(dial);
        return;
    }
    way->has_started = true;
    timer_set(dial->stagger, MIN(STAGGER_MS, dial->timing.node_timeout_ms / 20));
    attempt(way);
}

struct dial *dial_create(struct event_base *base, const struct terms *terms, const struct timing *timing,
                         int64_t node, const struct dial_handler *handler)
{
    struct dial *dial = xcalloc(1, sizeof *dial);
    *dial = (struct dial){base, terms, *timing, node, handler, must(evtimer_new(base, on_stagger, dial))};
    timer_set(dial->stagger, 0);
    return dial;
}

void dial_destroy(struct dial *dial)
{
    if (!dial)
        return;
    struct way *way, *next;
    DL_FOREACH_SAFE (dial->ways, way, next) {
        end_attempt(way);
        event_free(way->timer);
        free(way->address);
        free(way->why);
        free(way);
    }
    event_free(dial->stagger);
    free(dial);
}
