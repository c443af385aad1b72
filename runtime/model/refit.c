#include "runtime/model/refit.h"

#include <inttypes.h>
#include <sys/param.h>

#include "runtime/model/admit.h"
#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"
#include "runtime/model/nodes.h"
#include "runtime/model/seats.h"
#include "runtime/model/step.h"

bool refit_concerns(const struct part *part)
{
    return !part->ended && part->grant.node->state != NODE_LOST && !allot_is_given(part->attempt->step);
}

struct amounts refit_footprint(const struct part *part, const struct holding *holding)
{
    struct amounts footprint = grant_footprint(&part->grant);
    int64_t used = part->grant.excess_bytes > 0 ? footprint.of[RESOURCE_MEMORY] : 0;
    footprint.of[RESOURCE_CORES] = (int64_t)holding->cores * part->tasks;
    footprint.of[RESOURCE_MEMORY] = MAX(holding->memory_bytes * part->tasks, used);
    return footprint;
}

static void refit_part(struct part *part, const struct holding *holding)
{
    struct grant *grant = &part->grant;
    struct amounts footprint = refit_footprint(part, holding);
    grant_release(grant);
    if (footprint.of[RESOURCE_CORES] != grant->amounts.of[RESOURCE_CORES])
        seats_resize(part, holding->cores);
    grant->amounts.of[RESOURCE_MEMORY] = holding->memory_bytes * part->tasks;
    grant->excess_bytes = footprint.of[RESOURCE_MEMORY] - grant->amounts.of[RESOURCE_MEMORY];
    grant_take(grant);
}

static void set_claims(const struct model *model, const struct resize *resize, struct claim **claims,
                       size_t *count)
{
    for (size_t i = 0; i < resize->license_count; i++)
        claims_set(
            claims, count,
            (struct claim){pool_find(model->pools, resize->licenses[i].name), resize->licenses[i].count});
}

static void refit_attempt(struct model *model, struct attempt *attempt, const struct resize *resize)
{
    attempt_book_claims(attempt, -1);
    set_claims(model, resize, &attempt->claims, &attempt->claim_count);
    attempt_book_claims(attempt, 1);
    struct holding holding = resize_holding(resize, attempt->holding);
    /* Cores or memory that it holds already may still be on their way to its nodes, and a refit makes the
     * answer wait for them. */
    if (holding_equals(&holding, &attempt->holding) && !resize->cores.is_set && !resize->memory_bytes.is_set)
        return;
    if (holding.cores != attempt->holding.cores)
        seats_prepare(attempt);
    attempt->holding = holding;
    for (size_t i = 0; i < attempt->part_count; i++)
        if (refit_concerns(&attempt->parts[i]))
            refit_part(&attempt->parts[i], &holding);
    LIST_KEEP(model->to_refit, attempt, refit_prev, refit_next, true);
}

void refit_step(struct step *step, const struct resize *resize)
{
    step->holding = resize_holding(resize, step->holding);
    step->max_running = wish_or(resize->max_running, step->max_running);
    set_claims(step->job->model, resize, &step->claims, &step->claim_count);
    step->was_resized = true;
    step->epoch = 0;
    step_aim(step, step_next_rung(step));
}

void refit_all(struct model *model, const struct resize *resize, const struct bill *bill)
{
    /* The cores that some gain may be those that others give up. A second refit changes nothing. */
    for (size_t i = 0; i < bill->attempt_count; i++)
        if (wish_or(resize->cores, MOST_CORES) < bill->attempts[i]->holding.cores)
            refit_attempt(model, bill->attempts[i], resize);
    for (size_t i = 0; i < bill->attempt_count; i++)
        refit_attempt(model, bill->attempts[i], resize);
    for (size_t i = 0; i < bill->step_count; i++) {
        if (bill->steps[i].ended)
            continue;
        refit_step(&bill->steps[i], resize);
        step_touch(model, &bill->steps[i]);
    }
    if (bill->step_count > 0)
        admit_weigh(bill->steps->job);
}

int refit_node(struct model *model, const struct resize *resize, struct error *error)
{
    struct node *node = model_node(model, resize->node);
    if (!node || node->state == NODE_LOST)
        return error_set(error, "node %" PRId64 " is %s; `muster nodes` lists those that are up",
                         resize->node, node ? "lost" : "unknown");
    struct amounts before = node->offered;
    int64_t cores = wish_or(resize->cores, before.of[RESOURCE_CORES]);
    int most = machine_core_count(node->facts.machine);
    if (cores > most)
        return error_set(error,
                         "node %" PRId64
                         " (%s) joined with %s, and can offer no more; join it again with --node-cores",
                         node->id, node->facts.host, resource_format(RESOURCE_CORES, most).text);
    node_offer(node, cores, wish_or(resize->memory_bytes, before.of[RESOURCE_MEMORY]));
    model->has_shrunk |= !amounts_cover(&node->offered, &before);
    nodes_reassess(model, true);
    nodes_reassess(model, false);
    return 0;
}
