#include "runtime/model/schedule.h"

#include <inttypes.h>
#include <utlist.h>

#include "runtime/topology/place.h"

/* How many steps are tried for a gap, so that the cost of a decision does not grow with the queue. */
#define LOOK_AHEAD 64
#define MOST_REFUSALS 20

void schedule_admit(const struct model *model, struct step *step, struct strings *refusal)
{
    const struct step_spec *spec = step->spec;
    int64_t most_cores = 0;
    const struct node *node;
    DL_FOREACH (model->nodes, node)
        if (node->offered.of[RESOURCE_CORES] > most_cores)
            most_cores = node->offered.of[RESOURCE_CORES];
    step->tasks = step_spec_tasks(spec) ? step_spec_tasks(spec) : (int)most_cores;
    int64_t cores = step->job->spec.direct ? most_cores : (int64_t)step->tasks * spec->cores;
    step->wanted.of[RESOURCE_CORES] = cores;
    if (spec->stdio.stdin_rank >= step->tasks)
        strings_printf(refusal, "--stdin %d: the last rank is %d", spec->stdio.stdin_rank, step->tasks - 1);
    if (cores > most_cores && refusal->count < MOST_REFUSALS)
        strings_printf(refusal,
                       "step \"%s\" can never start: each index needs %" PRId64
                       " cores (%d tasks of %d), and the "
                       "node offers %" PRId64
                       "; lower \"tasks\" or \"cores\", or run unbound with --node-cores %" PRId64,
                       spec->name, cores, step->tasks, spec->cores, most_cores, cores);
}

void step_place(const struct step *step, const struct grant *grant, struct layout *layout)
{
    const struct step_spec *spec = step->spec;
    int *counts = xcalloc(spec->program_count, sizeof *counts);
    for (size_t i = 0; i < spec->program_count; i++)
        counts[i] = spec->programs[i].tasks ? spec->programs[i].tasks : step->tasks;
    place(grant->node->machine, &grant->cores, counts, spec->program_count, layout);
    free(counts);
}

static bool may_overtake(const struct node *node, const struct step *blocked, const struct step *step)
{
    struct amounts without_overtakers = node->free;
    amounts_add(&without_overtakers, &node->overtaken, 1);
    if (!amounts_cover(&without_overtakers, &blocked->wanted))
        return true;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (step->wanted.of[i] > 0 && node->free.of[i] - step->wanted.of[i] < blocked->wanted.of[i])
            return false;
    return true;
}

bool schedule_next(const struct model *model, struct order *order)
{
    const struct step *blocked = NULL;
    struct step *step = model->queue;
    for (int tried = 0; step && tried < LOOK_AHEAD; tried++, step = step->next) {
        struct node *node;
        DL_FOREACH (model->nodes, node) {
            if (amounts_cover(&node->free, &step->wanted) &&
                (!blocked || may_overtake(node, blocked, step))) {
                *order =
                    (struct order){.kind = ORDER_START, .step = step, .node = node, .overtakes = blocked};
                return true;
            }
        }
        blocked = model->queue;
    }
    return false;
}
