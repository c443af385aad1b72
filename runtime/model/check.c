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
    for (enum resource resource = 0; resource < NUMBERED_RESOURCES && !broken; resource++)
        broken = check_members(model, node, resource);
    return broken;
}

static const char *check_pool(const struct model *model, const struct pool *pool)
{
    int64_t held = 0;
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        held += claims_on(attempt->step->claims, attempt->step->claim_count, pool);
    return pool->free < 0 || pool->free + held != pool->total ? "a licence is lost or overdrawn" : NULL;
}

static bool need_was_met(const struct step *needed, enum need_kind kind, int64_t index)
{
    if (kind == NEED_EACH)
        return step_index_is(needed, index, STATE_DONE);
    if (kind == NEED_READY)
        return needed->port != 0;
    return needed->ended &&
           (kind == NEED_ALWAYS || (step_state(needed) == STATE_DONE) == (kind == NEED_SUCCESS));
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
    if (listed != distinct || distinct != idset_count(&step->indices))
        return "an index is in no state, or in two";
    int64_t attempts;
    const struct attempt *attempt;
    DL_COUNT(step->attempts, attempt, attempts);
    if (attempts != step->running || (uint64_t)attempts != idset_count(&step->positions[STATE_RUNNING]))
        return "running indices and attempts differ";
    if (step->spec->max_running && step->running > step->spec->max_running)
        return "max-running is exceeded";
    DL_FOREACH (step->attempts, attempt)
        for (size_t i = 0; i < step->spec->need_count; i++)
            if (!need_was_met(step_needed(step, i), step->spec->needs[i].kind, attempt->index))
                return "an index runs before its need is met";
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
    for (const struct pool *pool = model->pools; pool && !broken; pool = pool->next)
        broken = check_pool(model, pool);
    for (const struct job *job = model->jobs; job && !broken; job = job->next)
        broken = check_job(job);
    return broken;
}
