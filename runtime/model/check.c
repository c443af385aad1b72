/* The model's invariants, worked out afresh from its data. */
#include "runtime/model/model.h"

#include <string.h>
#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/bill.h"
#include "runtime/model/nodes.h"
#include "runtime/model/queue.h"
#include "runtime/model/refit.h"
#include "runtime/model/search.h"
#include "runtime/model/step.h"

static const char *check_members(const struct node *node, enum resource resource)
{
    struct idset all = {0};
    idset_copy(&all, &node->free_members[resource]);
    int64_t most =
        resource == RESOURCE_CORES ? machine_core_count(node->facts.machine) : node->offered.of[resource];
    int64_t spare = (int64_t)idset_count(&all);
    bool counts_agree = most == node->offered.of[resource] ? spare == node->free.of[resource]
                                                           : spare >= node->free.of[resource];
    counts_agree &= idset_next(&all, node->offered.of[resource] - 1) == IDSET_NONE;
    if (resource == RESOURCE_CORES)
        idset_unite(&all, &node->unoffered_cores);
    uint64_t listed = idset_count(&all);
    for (const struct part *part = node->parts; part; part = part->next) {
        const struct grant *grant = &part->grant;
        idset_unite(&all, &grant->members[resource]);
        listed += idset_count(&grant->members[resource]);
        counts_agree &= idset_count(&grant->members[resource]) == (uint64_t)grant->amounts.of[resource];
    }
    uint64_t distinct = idset_count(&all);
    idset_clear(&all);
    if (listed != distinct || distinct != (uint64_t)most)
        return "a core or a GPU is lost or granted twice";
    return counts_agree ? NULL : "an amount differs from its number of cores or GPUs";
}

static bool are_equal(struct amounts a, struct amounts b)
{
    return amounts_cover(&a, &b) && amounts_cover(&b, &a);
}

static const char *check_filings(const struct node *node)
{
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const struct bin *bin = node->filings[view].bin;
        struct amounts amounts = node_amounts(node, view);
        bool belongs = node->state == NODE_UP && amounts.of[RESOURCE_CORES] > 0 &&
                       (view != VIEW_FREE || (node->is_reachable && node->free.of[RESOURCE_MEMORY] >= 0));
        if (belongs != (bin != NULL) ||
            (bin && (!are_equal(bin->amounts, amounts) || strcmp(bin_group(bin), node->facts.group) != 0)))
            return "a node is in the wrong bin";
    }
    return node->is_retired && node->references == 0 ? "a retired node is kept for nothing" : NULL;
}

static const char *check_node(const struct node *node)
{
    struct amounts total = node->free;
    struct amounts overtaken = {{0}};
    struct amounts serving = {{0}};
    for (const struct part *part = node->parts; part; part = part->next) {
        if (part->ended || part->grant.node != node ||
            (part->lost_prev != NULL) != (node->state == NODE_LOST))
            return "a node has a part that has ended, is another's, or is abandoned wrongly";
        struct amounts footprint = grant_footprint(&part->grant);
        amounts_add(&total, &footprint, 1);
        amounts_add(&overtaken, &footprint, part->attempt->overtook);
        amounts_add(&serving, &part->grant.amounts, part->attempt->step->spec->service);
    }
    if (!are_equal(total, node->offered) || !are_equal(overtaken, node->overtaken) ||
        !are_equal(serving, node->serving))
        return "grants and free resources do not add up to the offer";
    const char *broken = check_filings(node);
    for (enum resource resource = 0; resource < NUMBERED_RESOURCES && !broken; resource++)
        broken = check_members(node, resource);
    return broken;
}

static const char *check_pool(const struct model *model, const struct pool *pool)
{
    int64_t held = 0;
    int64_t withheld = 0;
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        held += claims_on(attempt->claims, attempt->claim_count, pool);
    for (const struct lien *lien = model->liens; lien; lien = lien->next)
        withheld += claims_on(lien->claims, lien->claim_count, pool);
    if (pool->free < 0 && !pool->was_lowered)
        return "a licence is overdrawn";
    return withheld != pool->withheld || pool->free + held + withheld != pool->total ? "a licence is lost"
                                                                                     : NULL;
}

static const char *check_lien(const struct model *model, const struct lien *lien)
{
    for (int64_t id = IDSET_NONE; (id = idset_next(&lien->nodes, id)) != IDSET_NONE;) {
        const struct node *node = model_node(model, id);
        if (!node || node->state != NODE_LOST || node->is_cleared)
            return "licences are withheld for a node that cannot be using them";
    }
    return idset_is_empty(&lien->nodes) ? "licences are withheld for no node" : NULL;
}

static const char *check_shape(const struct attempt *attempt)
{
    const struct step_spec *spec = attempt->step->spec;
    const struct part *first = attempt->parts;
    int tasks = 0;
    for (size_t i = 0; i < attempt->part_count; i++) {
        const struct part *part = &attempt->parts[i];
        const char *group = part->grant.node->facts.group;
        tasks += part->tasks;
        if (attempt_part(attempt, part->grant.node) != (int)i)
            return "an attempt has two parts on one node";
        if (allot_is_given(attempt->step))
            continue;
        if ((spec->group && strcmp(group, spec->group) != 0) ||
            (!spec->spans_groups && strcmp(group, first->grant.node->facts.group) != 0))
            return "an attempt strays from its group";
        if (spec->tasks_per_node ? i + 1 < attempt->part_count && part->tasks != spec->tasks_per_node
                                 : spec->nodes && (attempt->part_count != (size_t)spec->nodes ||
                                                   first->tasks - part->tasks > 1))
            return "an attempt has the wrong shape";
    }
    return tasks == attempt->step->width ? NULL : "an attempt's parts do not add up to its tasks";
}

static bool has_its_holding(const struct part *part)
{
    const struct holding *holding = &part->attempt->holding;
    const struct grant *grant = &part->grant;
    struct idset vacant = {0};
    if (part->seats)
        idset_copy(&vacant, &grant->members[RESOURCE_CORES]);
    for (int64_t i = 0; part->seats && i < grant->amounts.of[RESOURCE_CORES]; i++)
        idset_remove(&vacant, part->seats[i]);
    bool is_seated = idset_is_empty(&vacant);
    idset_clear(&vacant);
    return is_seated && grant->amounts.of[RESOURCE_CORES] == (int64_t)holding->cores * part->tasks &&
           grant->amounts.of[RESOURCE_MEMORY] == holding->memory_bytes * part->tasks &&
           grant->excess_bytes >= 0;
}

static const char *check_attempt(const struct attempt *attempt)
{
    size_t open = 0;
    int live = 0;
    for (size_t i = 0; i < attempt->part_count; i++) {
        open += !attempt->parts[i].ended;
        live += attempt->parts[i].live_tasks;
        if (attempt->parts[i].was_cut_off && !attempt->kill_signal)
            return "an attempt goes on without one of its nodes";
        if (refit_concerns(&attempt->parts[i]) && !has_its_holding(&attempt->parts[i]))
            return "a grant differs from its attempt's holding";
    }
    if (open == 0 || open != attempt->open_parts || live != attempt->live_tasks)
        return "an attempt's counts are wrong";
    return check_shape(attempt);
}

static bool need_was_met(const struct step *needed, enum need_kind kind, int64_t index)
{
    if (kind == NEED_EACH)
        return step_index_is(needed, index, STATE_DONE);
    if (kind == NEED_READY)
        return needed->was_ready;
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
    if (!step->was_resized && step->max_running && step->running > step->max_running)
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
    if ((job->prev != NULL) != (job->open_steps == 0) || (job->queue_prev != NULL) != (job->queue != NULL))
        return "a job is in the wrong lists";
    if (progress.indices[STATE_FAILED] && job->exit_code == 0)
        return "a job with a failed index would exit 0";
    return NULL;
}

/* Works out afresh what the nodes allow, which the model does only when it thinks that this may have changed.
 */
static struct step assessed(const struct step *step)
{
    struct step copy = *step;
    copy.epoch = 0;
    step_aim(&copy, step_next_rung(step));
    search_assess(&copy);
    return copy;
}

static const char *check_queues(const struct model *model)
{
    for (const struct job *job = model->queue; job; job = job->queue_next)
        if (!job->queue || !job->turn || (job->queue_next && job->queue_next->turn <= job->turn))
            return "the jobs are queued out of order";
    for (const struct step *step = queue_first(model); step; step = queue_next(step))
        if (!step_has_startable(model, step) || !assessed(step).is_possible ||
            (model->may_grow && assessed(step).ignores_ends))
            return "a step is queued that cannot start";
    for (const struct step *step = queue_first(model); step; step = queue_next(step))
        if (assessed(step).upcoming.memory_bytes != step->upcoming.memory_bytes ||
            (step->max_running && step->running >= step->max_running))
            return "a step is queued with values that it no longer has";
    for (const struct step *step = model->stranded; step; step = step->stranded_next)
        if (assessed(step).is_possible && !assessed(step).ignores_ends)
            return "a step is stranded that could start";
    for (const struct step *step = model->delayed; step; step = step->delayed_next)
        if (step->due_ms != step->retries->due_ms ||
            (step->delayed_next && step->delayed_next->due_ms < step->due_ms))
            return "the retries are out of order";
    return NULL;
}

static const char *check_nodes(const struct model *model)
{
    const char *broken = NULL;
    int64_t unreachable = 0;
    for (const struct node *node = model->nodes; node && !broken; node = node->hh.next) {
        if ((node->prev != NULL) != nodes_may_dismiss(model, node))
            return "a node is dismissed too early, or never";
        broken = check_node(node);
        unreachable += node->state == NODE_UP && !node->is_reachable;
    }
    for (const struct node *node = model->retired; node && !broken; node = node->next)
        broken = check_node(node);
    return broken || unreachable == model->unreachable ? broken : "the count of unreachable nodes is wrong";
}

static const char *check_waiter(const struct model *model, const struct waiter *waiter)
{
    for (int64_t serial = IDSET_NONE; (serial = idset_next(&waiter->serials, serial)) != IDSET_NONE;)
        if (!model_attempt(model, serial))
            return "a resize waits for an attempt that has ended";
    for (size_t i = 0; i < waiter->bill.line_count; i++) {
        const struct line *line = &waiter->bill.lines[i];
        if (line->must_fit && line->growth > sum_get(&line->sums->promised, model->promise_mark))
            return "what a resize waits for is not held for it";
    }
    if (waiter == model->waiters && !bill_shortfall(&waiter->bill, 0))
        return "the oldest resize waits although it fits";
    return waiter->is_decided ? "a resize waits that should have been answered" : NULL;
}

static const char *check_follower(const struct follower *follower)
{
    const struct step *step = follower->step;
    if (idset_contains(&step->startable, follower->position) ||
        idset_contains(&step->positions[STATE_RUNNING], follower->position))
        return "a follower's index could start twice";
    if (idset_contains(&step->positions[STATE_SKIPPED], follower->position))
        return "a follower's index is skipped although its needs are met";
    return step->running > 0 ? NULL : "a follower has nothing to follow";
}

const char *model_check(const struct model *model)
{
    const char *broken = check_nodes(model);
    for (const struct pool *pool = model->pools; pool && !broken; pool = pool->next)
        broken = check_pool(model, pool);
    for (const struct lien *lien = model->liens; lien && !broken; lien = lien->next)
        broken = check_lien(model, lien);
    for (const struct attempt *attempt = model->attempts; attempt && !broken; attempt = attempt->hh.next)
        broken = check_attempt(attempt);
    for (const struct follower *follower = model->followers; follower && !broken; follower = follower->next)
        broken = check_follower(follower);
    for (const struct job *job = model->jobs; job && !broken; job = job->hh.next)
        broken = check_job(job);
    for (const struct waiter *waiter = model->waiters; waiter && !broken; waiter = waiter->next)
        broken = check_waiter(model, waiter);
    return broken ? broken : check_queues(model);
}
