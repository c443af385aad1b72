/* A snapshot has what events and orders have decided. Whatever follows from that is worked out on reading. */
#include "runtime/model/snapshot.h"

#include "runtime/model/followers.h"
#include "runtime/model/liens.h"
#include "runtime/model/nodes.h"
#include "runtime/model/queue.h"
#include "runtime/model/references.h"
#include "runtime/model/waiters.h"

/* Transfers the order of a list whose elements exist already. */
#define TRANSFER_LIST(wire, model, head, prev, next, refer) \
    SNAPSHOT_EACH(wire, element, head, next, {              \
        element = refer(wire, model, element);              \
        if (element)                                        \
            LIST_KEEP(head, element, prev, next, true);     \
    })

void snapshot_set(struct wire *wire, struct idset *set, uint64_t limit)
{
    wire_idset(wire, set);
    for (size_t i = 0; wire_is_reading(wire) && i < idset_range_count(set); i++) {
        struct idrange range = idset_range(set, i);
        wire_check(wire, range.stride == 1 && (uint64_t)range.last < limit);
    }
}

static void transfer_node(struct wire *wire, struct model *model, struct node *node, bool is_retired)
{
    struct node_facts facts = {0};
    node_facts_transfer(wire, node ? &node->facts : &facts);
    if (!node) {
        wire_check(wire, facts.id >= 0 && (is_retired || !model_node(model, facts.id)));
        if (wire->failed) {
            node_facts_clear(&facts);
            return;
        }
        node = node_create(&facts, &model->catalog);
        node->is_retired = is_retired;
    }
    wire_int64(wire, &node->serial);
    WIRE_BOUNDED(wire, node->state, NODE_STATE_COUNT);
    wire_bool(wire, &node->is_cleared);
    wire_bool(wire, &node->is_unwanted);
    wire_check(wire, !is_retired || node->state != NODE_UP);
    if (wire_is_reading(wire))
        nodes_enter(model, node);
}

static void transfer_pool(struct wire *wire, struct model *model, struct pool *pool)
{
    char *name = pool ? pool->name : NULL;
    wire_text(wire, &name);
    int64_t total = wire_bounded(wire, pool ? pool->total : 0, INT64_MAX);
    bool was_lowered = pool && pool->was_lowered;
    wire_bool(wire, &was_lowered);
    if (pool)
        return;
    wire_check(wire, name);
    if (name)
        pool_add(&model->pools, name, total)->was_lowered = was_lowered;
    free(name);
}

static void transfer_lien(struct wire *wire, struct model *model, struct lien *lien)
{
    struct lien read = {0};
    struct lien *source = lien ? lien : &read;
    lien = lien ? lien : lien_create(model);
    snapshot_set(wire, &lien->nodes, UINT64_MAX);
    claims_transfer(wire, model->pools, &source->claims, &source->claim_count);
    for (size_t i = 0; i < read.claim_count; i++)
        lien_add_claim(lien, read.claims[i]);
    free(read.claims);
}

/* It follows the attempts, which may have cores that are no longer offered. */
static void transfer_offer(struct wire *wire, struct node *node)
{
    int64_t cores =
        wire_bounded(wire, node->offered.of[RESOURCE_CORES], machine_core_count(node->facts.machine) + 1);
    int64_t memory_bytes = node->offered.of[RESOURCE_MEMORY];
    wire_int64(wire, &memory_bytes);
    wire_check(wire, memory_bytes >= 0);
    if (wire_is_reading(wire) && !wire->failed)
        node_offer(node, cores, memory_bytes);
}

static void transfer_waiter(struct wire *wire, struct waiter **list, struct waiter *waiter, bool is_decided)
{
    if (!waiter) {
        waiter = xcalloc(1, sizeof *waiter);
        waiter->is_decided = is_decided;
        DL_APPEND(*list, waiter);
    }
    resize_transfer(wire, &waiter->resize);
    snapshot_set(wire, &waiter->serials, UINT64_MAX);
    wire_text(wire, &waiter->failure);
    struct error ignored;
    wire_check(wire, !wire->failed && resize_check(&waiter->resize, &ignored) == 0 &&
                         (is_decided || !waiter->failure));
}

static struct node *refer_to_draining(struct wire *wire, const struct model *model, struct node *node)
{
    node = node_refer(wire, model, node);
    wire_check(wire, node && nodes_may_dismiss(model, node));
    return wire->failed ? NULL : node;
}

static void transfer_delayed(struct wire *wire, struct model *model, struct step *step)
{
    step = step_refer(wire, model, step);
    if (step && wire_is_reading(wire))
        queue_keep_delayed(model, step);
}

static void transfer_lists(struct wire *wire, struct model *model)
{
    SNAPSHOT_EACH(wire, step, model->delayed, delayed_next, transfer_delayed(wire, model, step))
    TRANSFER_LIST(wire, model, model->stranded, stranded_prev, stranded_next, step_refer)
    TRANSFER_LIST(wire, model, model->to_load, load_prev, load_next, step_refer)
    TRANSFER_LIST(wire, model, model->to_kill, kill_prev, kill_next, attempt_refer)
    TRANSFER_LIST(wire, model, model->to_refit, refit_prev, refit_next, attempt_refer)
    SNAPSHOT_EACH(wire, waiter, model->waiters, next, transfer_waiter(wire, &model->waiters, waiter, false))
    SNAPSHOT_EACH(wire, waiter, model->to_answer, next,
                  transfer_waiter(wire, &model->to_answer, waiter, true))
    TRANSFER_LIST(wire, model, model->to_abandon, lost_prev, lost_next, part_refer)
    TRANSFER_LIST(wire, model, model->to_finish, prev, next, job_refer)
    TRANSFER_LIST(wire, model, model->to_dismiss, prev, next, refer_to_draining)
}

void model_transfer(struct wire *wire, struct model *model)
{
    wire_int64(wire, &model->now_ms);
    wire_int64(wire, &model->last_serial);
    wire_int64(wire, &model->last_node_serial);
    wire_bool(wire, &model->may_grow);
    wire_bool(wire, &model->may_burst);
    wire_bool(wire, &model->has_shrunk);
    wire_text(wire, &model->head_address);
    SNAPSHOT_EACH(wire, node, model->nodes, hh.next, transfer_node(wire, model, node, false))
    SNAPSHOT_EACH(wire, node, model->retired, next, transfer_node(wire, model, node, true))
    SNAPSHOT_EACH(wire, pool, model->pools, next, transfer_pool(wire, model, pool))
    SNAPSHOT_EACH(wire, lien, model->liens, next, transfer_lien(wire, model, lien))
    SNAPSHOT_EACH(wire, job, model->jobs, hh.next, snapshot_job(wire, model, job))
    SNAPSHOT_EACH(wire, attempt, model->attempts, hh.next, snapshot_attempt(wire, model, attempt))
    followers_transfer(wire, model);
    for (struct node *node = model->nodes; node; node = node->hh.next)
        transfer_offer(wire, node);
    transfer_lists(wire, model);
    if (!wire_is_reading(wire) || wire->failed)
        return;
    /* This renews the promises. Whatever could be decided had been. */
    wire_check(wire, !waiters_review(model));
    /* No step has been assessed yet. */
    if (catalog_has_ends(&model->catalog))
        model->expiry_ms = 1;
}
