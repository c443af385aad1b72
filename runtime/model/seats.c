#include "runtime/model/seats.h"

#include <stdlib.h>
#include <sys/param.h>

#define VACANT (-1)

static int cores_each(const struct part *part)
{
    return (int)(part->grant.amounts.of[RESOURCE_CORES] / part->tasks);
}

/* Seats a task on those of the `left` cores that it is bound to. */
static void seat_task(struct part *part, const struct placed_task *task, struct idset *left)
{
    int *seat = &part->seats[(size_t)task->local_rank * (size_t)cores_each(part)];
    const int *end = seat + cores_each(part);
    for (int64_t id = IDSET_NONE; task->cpus && seat < end && (id = idset_next(left, id)) != IDSET_NONE;) {
        const struct core *core = machine_core(part->grant.node->facts.machine, (int)id);
        if (!core || !hwloc_bitmap_intersects(core->threads, task->cpus))
            continue;
        *seat++ = (int)id;
        idset_remove(left, id);
    }
}

static void seat_the_rest(struct part *part, const struct idset *left)
{
    int64_t id = IDSET_NONE;
    for (int64_t i = 0; i < part->grant.amounts.of[RESOURCE_CORES]; i++)
        if (part->seats[i] == VACANT)
            part->seats[i] = (int)(id = idset_next(left, id));
}

void seats_prepare(struct attempt *attempt)
{
    if (attempt->parts->seats)
        return;
    struct layout layout = {0};
    attempt_place(attempt, &layout);
    struct idset *left = xcalloc(attempt->part_count, sizeof *left);
    for (size_t i = 0; i < attempt->part_count; i++) {
        struct part *part = &attempt->parts[i];
        size_t count = (size_t)part->grant.amounts.of[RESOURCE_CORES];
        idset_copy(&part->first_cores, &part->grant.members[RESOURCE_CORES]);
        idset_copy(&left[i], &part->first_cores);
        part->seats = xcalloc(count, sizeof *part->seats);
        while (count > 0)
            part->seats[--count] = VACANT;
    }
    for (const struct placed_task *task = layout.tasks; task < layout.tasks + layout.size; task++)
        seat_task(&attempt->parts[task->node], task, &left[task->node]);
    for (size_t i = 0; i < attempt->part_count; i++) {
        seat_the_rest(&attempt->parts[i], &left[i]);
        idset_clear(&left[i]);
    }
    free(left);
    layout_clear(&layout);
}

/* Takes the one that shares the most objects with `home`, and of those the nearest by number. */
static int take_nearest(const struct machine *machine, struct idset *spare, int home)
{
    const struct core *own = machine_core(machine, home);
    int64_t best = idset_next(spare, IDSET_NONE);
    int64_t least = INT64_MAX;
    for (int64_t id = best; own && id != IDSET_NONE; id = idset_next(spare, id)) {
        const struct core *core = machine_core(machine, (int)id);
        int64_t distance = llabs(id - home);
        for (enum level level = LEVEL_NODE; level < LEVEL_CORE; level++)
            distance += core->within[level] != own->within[level] ? MOST_CORES : 0;
        best = distance < least ? id : best;
        least = MIN(distance, least);
    }
    idset_remove(spare, best);
    return (int)best;
}

void seats_resize(struct part *part, int cores)
{
    struct grant *grant = &part->grant;
    struct idset *members = &grant->members[RESOURCE_CORES];
    struct idset spare = {0};
    idset_copy(&spare, &grant->node->free_members[RESOURCE_CORES]);
    idset_subtract(&spare, members);
    idset_clear(members);
    int had = cores_each(part);
    int *seats = xcalloc((size_t)part->tasks * (size_t)cores, sizeof *seats);
    int *seat = seats;
    for (int task = 0; task < part->tasks; task++) {
        const int *own = &part->seats[(size_t)task * (size_t)had];
        for (int i = 0; i < cores; i++, seat++) {
            *seat = i < had ? own[i] : take_nearest(grant->node->facts.machine, &spare, own[0]);
            idset_add(members, *seat);
        }
    }
    free(part->seats);
    part->seats = seats;
    grant->amounts.of[RESOURCE_CORES] = seat - seats;
    idset_clear(&spare);
}

void seats_rebind(const struct attempt *attempt, struct layout *layout)
{
    for (size_t rank = 0; attempt->parts->seats && rank < layout->size; rank++) {
        struct placed_task *task = &layout->tasks[rank];
        const struct part *part = &attempt->parts[task->node];
        task->cores = cores_each(part) * (attempt->step->spec->is_batch ? part->tasks : 1);
        if (!task->cpus)
            continue;
        const int *own = &part->seats[(size_t)task->local_rank * (size_t)task->cores];
        const struct machine *machine = part->grant.node->facts.machine;
        hwloc_bitmap_zero(task->cpus);
        task->local_memory = true;
        for (int i = 0; i < task->cores; i++) {
            const struct core *core = machine_core(machine, own[i]);
            hwloc_bitmap_or(task->cpus, task->cpus, core->threads);
            task->local_memory &=
                core->within[LEVEL_NUMA] == machine_core(machine, own[0])->within[LEVEL_NUMA];
        }
    }
}
