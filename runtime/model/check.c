/* The model's invariants, worked out afresh from its data. */
#include "runtime/model/model.h"

#include <string.h>
#include <utlist.h>

#include "runtime/model/step.h"

static const char *check_members(const struct model *model, const struct node *node, enum resource resource)
{
    struct idset all = {0};
    idset_copy(&all, &node->free_members[resource]);
    uint64_t listed = idset_count(&all);
    bool counts_agree = listed == (uint64_t)node->free.of[resource];
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next) {
        const struct grant *grant = &attempt->grant;
        if (grant->node != node)
            continue;
        idset_unite(&all, &grant->members[resource]);
        listed += idset_count(&grant->members[resource]);
        counts_agree &= idset_count(&grant->members[resource]) == (uint64_t)grant->amounts.of[resource];
    }
    uint64_t distinct = idset_count(&all);
    idset_clear(&all);
    if (listed != distinct || distinct != (uint64_t)node->offered.of[resource])
        return "a core or a GPU is lost or granted twice";
    return counts_agree ? NULL : "an amount differs from its number of cores or GPUs";
}

static const char *check_node(const struct model *model, const struct node *node)
{
    struct amounts total = node->free;
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        if (attempt->grant.node == node)
            amounts_add(&total, &attempt->grant.amounts, 1);
    if (!amounts_cover(&node->free, &(struct amounts){{0}}))
        return "a resource is overdrawn";
    if (memcmp(&total, &node->offered, sizeof total) != 0)
        return "grants and free resources do not add up to the offer";
    const char *broken = NULL;
    for (enum resource resource = 0; resource < RESOURCE_COUNT && !broken; resource++)
        broken = check_members(model, node, resource);
    return broken;
}

static const char *check_step(const struct step *step, struct progress *progress)
{
    struct idset all = {0};
    uint64_t listed = 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        idset_unite(&all, &step->positions[state]);
        listed += idset_count(&step->positions[state]);
        progress->indices[state] += idset_count(&step->positions[state]);
    }
    uint64_t distinct = idset_count(&all);
    idset_clear(&all);
    if (listed != distinct || distinct != (uint64_t)step->numbering.last_position + 1)
        return "an index is in no state, or in two";
    int64_t attempts;
    const struct attempt *attempt;
    DL_COUNT(step->attempts, attempt, attempts);
    if (attempts != step->running || (uint64_t)attempts != idset_count(&step->positions[STATE_RUNNING]))
        return "running indices and attempts differ";
    if (step->spec->max_running && step->running > step->spec->max_running)
        return "max-running is exceeded";
    for (size_t i = 0; step->running && i < step->spec->need_count; i++)
        if (step_state(&step->job->steps[step->spec->needs[i].step]) != STATE_DONE)
            return "a step runs before its need is met";
    return NULL;
}

static const char *check_job(const struct job *job)
{
    struct progress progress = {{0}};
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const char *broken = check_step(&job->steps[i], &progress);
        if (broken)
            return broken;
    }
    if (memcmp(&progress, &job->progress, sizeof progress) != 0)
        return "a job's counts are wrong";
    if (progress.indices[STATE_FAILED] && job->exit_code == 0)
        return "a job with a failed index would exit 0";
    return NULL;
}

const char *model_check(const struct model *model)
{
    const char *broken = NULL;
    for (const struct node *node = model->nodes; node && !broken; node = node->next)
        broken = check_node(model, node);
    for (const struct job *job = model->jobs; job && !broken; job = job->next)
        broken = check_job(job);
    return broken;
}
