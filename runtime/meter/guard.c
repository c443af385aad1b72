/* Acts on memory: tasks' limits, their excess over reservations, and a node that is running out. */
#include "runtime/meter/internal.h"

#include <sys/param.h>

#include "runtime/base/units.h"

/* About the fastest that a task takes new memory. Something is looked at again before it could be full. */
#define FILL_BYTES_PER_MS (4 << 20)
#define SOONEST_MS 10
/* A shortage that is not the tasks' doing may last, so they are not sampled at the highest rate. */
#define BLAMELESS_MS 250
#define LEAST_EXCESS_CHANGE (16 << 20)
#define LEAST_TELLING_GAP_MS 250

static int64_t time_to_fill_ms(int64_t bytes)
{
    return MAX(bytes / FILL_BYTES_PER_MS, SOONEST_MS);
}

static void name_task(struct gauge *gauge)
{
    gauge->tally->meter->handler->out_of_memory(gauge->tally->owner, gauge->task, gauge->out_of_memory);
}

bool guard_notice_kill(struct gauge *gauge)
{
    if (gauge->out_of_memory || !gauge->cgroup ||
        !cgroup_saw_oom_kill(gauge->cgroup, &gauge->tally->meter->text))
        return false;
    int64_t limit = gauge->tally->limit_bytes;
    gauge->out_of_memory =
        limit ? xasprintf("the kernel killed it; its memory-limit is %s", size_format(limit).text)
              : xstrdup("the kernel killed it when the node ran out of memory");
    return true;
}

static bool is_held_by_samples(const struct gauge *gauge)
{
    return gauge->tally->limit_bytes && gauge->processes && gauge->task != LOOSE_TASK &&
           !gauge->out_of_memory && !(gauge->is_kernel_limited && gauge->was_born_inside);
}

bool guard_needs_samples(const struct tally *tally)
{
    for (const struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next)
        if (is_held_by_samples(gauge))
            return true;
    return false;
}

/* Loose orphans may use what the attempt's tasks leave of their reservations. */
static int64_t loose_excess(const struct tally *tally)
{
    int64_t unused = 0;
    for (const struct gauge *gauge = tally->gauges; gauge && unused < tally->loose->memory_bytes;
         gauge = gauge->next)
        unused += gauge == tally->loose ? 0 : MAX(tally->reserved_bytes - gauge->memory_bytes, 0);
    return MAX(tally->loose->memory_bytes - unused, 0);
}

static int64_t excess_bytes(const struct gauge *gauge)
{
    return gauge->task == LOOSE_TASK ? loose_excess(gauge->tally)
                                     : MAX(gauge->memory_bytes - gauge->tally->reserved_bytes, 0);
}

static void tell_excess(struct tally *tally, int64_t excess, int64_t now)
{
    int64_t told = tally->told_excess_bytes;
    bool is_material = llabs(excess - told) >= MAX(LEAST_EXCESS_CHANGE, told / 16) || (told && !excess);
    if (!is_material || now - tally->told_ms < LEAST_TELLING_GAP_MS)
        return;
    tally->told_excess_bytes = excess;
    tally->told_ms = now;
    tally->meter->handler->excess_changed(tally->owner, excess);
}

void guard_tally(struct tally *tally, int64_t now)
{
    int64_t excess = 0, headroom = INT64_MAX;
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        excess += excess_bytes(gauge);
        if (gauge->processes && gauge->is_kernel_limited && guard_notice_kill(gauge))
            name_task(gauge);
        if (!is_held_by_samples(gauge))
            continue;
        headroom = MIN(headroom, tally->limit_bytes - gauge->memory_bytes);
        if (gauge->memory_bytes > tally->limit_bytes) {
            gauge->out_of_memory =
                xasprintf("it used %s; its memory-limit is %s", size_format(gauge->memory_bytes).text,
                          size_format(tally->limit_bytes).text);
            name_task(gauge);
        }
    }
    /* Many tasks near their limits share the highest rate: a thousand processes in a second. */
    int64_t soonest_ms = HASH_COUNT(tally->meter->processes);
    tally->due_ms = headroom == INT64_MAX ? 0 : now + MAX(time_to_fill_ms(headroom), soonest_ms);
    tell_excess(tally, excess, now);
}

struct census {
    int64_t memory_bytes;
    int64_t excess_bytes;
    struct gauge *furthest;
    bool has_dying; /* one that was named still holds memory */
};

static struct census take_census(const struct meter *meter)
{
    struct census census = {0};
    int64_t most = 0;
    for (const struct tally *tally = meter->tallies; tally; tally = tally->next) {
        for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
            int64_t excess = excess_bytes(gauge);
            census.memory_bytes += gauge->memory_bytes;
            census.excess_bytes += excess;
            census.has_dying |= gauge->out_of_memory && gauge->processes;
            if (excess > most) {
                most = excess;
                census.furthest = gauge;
            }
        }
    }
    return census;
}

static int64_t foreign_growth_bytes(struct meter *meter, struct room room, const struct census *census)
{
    int64_t foreign = MAX(room.total_bytes - room.free_bytes - census->memory_bytes, 0);
    if (meter->room_total_bytes != room.total_bytes || foreign < meter->least_foreign_bytes)
        meter->least_foreign_bytes = foreign;
    meter->room_total_bytes = room.total_bytes;
    return foreign - meter->least_foreign_bytes;
}

int64_t guard_node(struct meter *meter)
{
    if (!meter->room)
        meter->room = room_reader_create();
    struct room room = room_read(meter->room, &meter->text);
    int64_t spare = room_spare_bytes(room);
    if (spare < 0) {
        family_claim_orphans(meter);
        for (struct tally *tally = meter->tallies; tally; tally = tally->next)
            gatherers_sample(tally, true);
    }
    struct census census = take_census(meter);
    int64_t growth = foreign_growth_bytes(meter, room, &census);
    if (spare >= 0)
        return time_to_fill_ms(spare);
    if (!census.furthest || !room_blames_tasks(room, census.excess_bytes, growth))
        return BLAMELESS_MS;
    if (!census.has_dying) {
        census.furthest->out_of_memory =
            xasprintf("the node was running out of memory, and it used %s more than it reserved",
                      size_format(excess_bytes(census.furthest)).text);
        name_task(census.furthest);
    }
    return SOONEST_MS;
}
