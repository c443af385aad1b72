#include "runtime/model/schedule.h"

#include <inttypes.h>
#include <utlist.h>

#include "runtime/model/allot.h"

/* How many steps are tried for a gap, so that the cost of a decision does not grow with the queue. */
#define LOOK_AHEAD 64
#define MOST_REFUSALS 20

static int check_amounts(const struct step *step, const struct node *node, struct error *error)
{
    const int64_t *wanted = step->wanted.of;
    const int64_t *offered = node->offered.of;
    if (wanted[RESOURCE_CORES] > offered[RESOURCE_CORES])
        return error_set(error,
                         "each index needs %" PRId64 " cores (%d tasks of %d), and the node offers %" PRId64
                         "; lower \"tasks\" or \"cores\", or run unbound with --node-cores %" PRId64,
                         wanted[RESOURCE_CORES], step->tasks, step->spec->cores, offered[RESOURCE_CORES],
                         wanted[RESOURCE_CORES]);
    if (wanted[RESOURCE_GPUS] > offered[RESOURCE_GPUS])
        return error_set(error,
                         "each index needs %" PRId64 " GPU%s (%d tasks of %d), and the node offers %" PRId64,
                         wanted[RESOURCE_GPUS], wanted[RESOURCE_GPUS] == 1 ? "" : "s", step->tasks,
                         step->spec->placement.gpus_per_task, offered[RESOURCE_GPUS]);
    return 0;
}

static int admit_to(const struct node *node, struct step *step, struct error *error)
{
    const struct step_spec *spec = step->spec;
    step->tasks = step_spec_tasks(spec);
    step->wanted.of[RESOURCE_CORES] = (int64_t)step->tasks * spec->cores;
    step->wanted.of[RESOURCE_GPUS] = (int64_t)step->tasks * spec->placement.gpus_per_task;
    if (step->job->spec.direct)
        step->wanted = node->offered;
    if (check_amounts(step, node, error) < 0)
        return -1;
    step->tasks = allot_try_idle(step, node, error);
    return step->tasks < 0 ? -1 : 0;
}

void schedule_admit(const struct model *model, struct step *step, struct strings *refusal)
{
    const struct step_spec *spec = step->spec;
    struct error error;
    error_format(&error, "there is no node");
    const struct node *node = model->nodes;
    while (node && admit_to(node, step, &error) < 0)
        node = node->next;
    if (!node && refusal->count < MOST_REFUSALS)
        strings_printf(refusal, "step \"%s\" can never start: %s", spec->name, error.text);
    else if (node && spec->stdio.stdin_rank >= step->tasks)
        strings_printf(refusal, "--stdin %d: the last rank is %d", spec->stdio.stdin_rank, step->tasks - 1);
}

static bool may_overtake(const struct node *node, const struct step *blocked, const struct step *step)
{
    struct amounts without_overtakers = node->free;
    amounts_add(&without_overtakers, &node->overtaken, 1);
    if (!amounts_cover(&without_overtakers, &blocked->wanted))
        return true;
    /* Any core might be the one that it is waiting for. */
    if (allot_is_particular(blocked))
        return false;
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
            if ((!blocked || may_overtake(node, blocked, step)) && allot_fits(step, node)) {
                *order =
                    (struct order){.kind = ORDER_START, .step = step, .node = node, .overtakes = blocked};
                return true;
            }
        }
        blocked = model->queue;
    }
    return false;
}
