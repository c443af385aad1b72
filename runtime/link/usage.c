#include "runtime/link/usage.h"

#include <sys/param.h>

static void transfer_figure(struct wire *wire, int64_t *figure)
{
    WIRE_BOUNDED(wire, *figure, INT64_MAX);
}

void usage_transfer(struct wire *wire, struct usage *usage)
{
    transfer_figure(wire, &usage->wall_ms);
    transfer_figure(wire, &usage->cpu_us);
    transfer_figure(wire, &usage->peak_memory_bytes);
    transfer_figure(wire, &usage->peak_task_bytes);
    transfer_figure(wire, &usage->memory_bytes);
    transfer_figure(wire, &usage->read_bytes);
    transfer_figure(wire, &usage->written_bytes);
    WIRE_BOUNDED(wire, usage->gatherer_count, GATHERER_COUNT);
    for (int i = 0; i < usage->gatherer_count; i++) {
        WIRE_BOUNDED(wire, usage->gatherers[i], GATHERER_COUNT);
        wire_check(wire, usage->gatherers[i] != GATHERER_AUTO);
    }
}

void usage_note_gatherer(struct usage *usage, enum gatherer gatherer)
{
    for (int i = 0; i < usage->gatherer_count; i++)
        if (usage->gatherers[i] == gatherer)
            return;
    if (gatherer != GATHERER_AUTO && usage->gatherer_count < (int)COUNT_OF(usage->gatherers))
        usage->gatherers[usage->gatherer_count++] = gatherer;
}

/* The figures come from peers, so a sum stops at the most that can be transferred. */
static void add_figure(int64_t *total, int64_t part)
{
    *total += MIN(part, INT64_MAX - 1 - *total);
}

void usage_add(struct usage *total, const struct usage *part)
{
    total->wall_ms = MAX(total->wall_ms, part->wall_ms);
    total->peak_task_bytes = MAX(total->peak_task_bytes, part->peak_task_bytes);
    add_figure(&total->cpu_us, part->cpu_us);
    add_figure(&total->peak_memory_bytes, part->peak_memory_bytes);
    add_figure(&total->memory_bytes, part->memory_bytes);
    add_figure(&total->read_bytes, part->read_bytes);
    add_figure(&total->written_bytes, part->written_bytes);
    for (int i = 0; i < part->gatherer_count; i++)
        usage_note_gatherer(total, part->gatherers[i]);
}
