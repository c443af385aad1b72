/* The meter's settings, and its one timer. */
#include "runtime/meter/internal.h"

#include <sys/param.h>

#include "runtime/base/system.h"

/* Moving running tasks into cgroups holds up the loop, so a large launch is moved over several rounds. */
#define MOVES_PER_ROUND 32

void meter_wake(struct meter *meter, int64_t now, int64_t delay_ms)
{
    if (meter->wake_ms && meter->wake_ms <= now + delay_ms)
        return;
    meter->wake_ms = now + delay_ms;
    timer_set(meter->timer, delay_ms);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct meter *meter = context;
    int64_t now = now_ms();
    meter->wake_ms = 0;
    if (!meter->tallies) {
        meter->room_total_bytes = 0;
        return;
    }
    bool is_round = now >= meter->sample_due_ms, has_claimed = false;
    if (is_round)
        meter->sample_due_ms = now + meter->interval_ms;
    meter->moves_left = MOVES_PER_ROUND;
    int64_t next_ms = meter->sample_due_ms;
    for (struct tally *tally = meter->tallies; tally; tally = tally->next) {
        bool is_grown = now - tally->started_ms >= MIN(YOUTH_MS, meter->interval_ms) / 2;
        if ((is_round && is_grown) || (tally->due_ms && tally->due_ms <= now)) {
            if (!has_claimed)
                family_claim_orphans(meter);
            has_claimed = true;
            gatherers_sample(tally, guard_needs_samples(tally));
            guard_tally(tally, now);
        }
        next_ms = tally->due_ms ? MIN(next_ms, tally->due_ms) : next_ms;
    }
    int64_t node_ms = guard_node(meter);
    meter_wake(meter, now, MAX(MIN(next_ms - now, node_ms), 1));
}

struct meter *meter_create(struct event_base *base, int watch, const char *name,
                           const struct meter_handler *handler)
{
    struct meter *meter = xcalloc(1, sizeof *meter);
    *meter = (struct meter){
        .watch = watch, .name = xstrdup(name), .handler = handler, .interval_ms = DEFAULT_SAMPLE_INTERVAL_MS};
    meter->timer = must(evtimer_new(base, on_timer, meter));
    return meter;
}

void meter_destroy(struct meter *meter)
{
    if (!meter)
        return;
    struct process *ignored = meter->processes;
    HASH_CLEAR(hh, meter->processes);
    while (ignored) {
        struct process *next = ignored->hh.next;
        free(ignored);
        ignored = next;
    }
    cgroup_home_destroy(meter->home);
    room_reader_destroy(meter->room);
    event_free(meter->timer);
    buffer_clear(&meter->text);
    free(meter->why_no_home);
    free(meter->name);
    free(meter);
}

int meter_configure(struct meter *meter, enum gatherer gatherer, int64_t interval_ms, struct error *error)
{
    if (interval_ms <= 0)
        return error_set(error, "the accounting interval must be above 0, such as 1s");
    if (meter_probe(meter, gatherer, error) < 0)
        return -1;
    for (struct tally *tally = meter->tallies; tally && gatherer != meter->gatherer; tally = tally->next) {
        /* The old gatherer's last word. */
        tally_read(tally);
        usage_note_gatherer(&tally->usage, gatherer);
    }
    meter->gatherer = gatherer;
    meter->interval_ms = MIN(interval_ms, INT32_MAX);
    meter->sample_due_ms = 0;
    meter->moves_left = MOVES_PER_ROUND;
    if (meter->tallies)
        meter_wake(meter, now_ms(), 0);
    return 0;
}

void meter_ignore(struct meter *meter, pid_t pid)
{
    family_add(meter, NULL, pid, true);
}
