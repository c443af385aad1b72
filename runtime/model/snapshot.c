/* A snapshot has what events and orders have decided. Whatever follows from that is worked out on reading. */
#include "runtime/model/snapshot.h"

#include "runtime/model/liens.h"
#include "runtime/model/nodes.h"
#include "runtime/model/queue.h"
#include "runtime/model/references.h"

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

static void transfer_claim(struct wire *wire, struct model *model, struct lien *lien, size_t position)
{
    bool is_reading = wire_is_reading(wire);
    char *name = is_reading ? NULL : lien->claims[position].pool->name;
    wire_text(wire, &name);
    int64_t count = wire_bounded(wire, is_reading ? 0 : lien->claims[position].count, INT64_MAX);
    if (!is_reading)
        return;
    struct pool *pool = name ? pool_find(model->pools, name) : NULL;
    wire_check(wire, pool);
    if (pool)
        lien_add_claim(lien, (struct claim){pool, count});
    free(name);
}

static void transfer_lien(struct wire *wire, struct model *model, struct lien *lien)
{
    lien = lien ? lien : lien_create(model);
    snapshot_set(wire, &lien->nodes, UINT64_MAX);
    int64_t count = wire_bounded(wire, (int64_t)lien->claim_count, INT64_MAX);
    for (int64_t i = 0; i < count && !wire->failed; i++)
        transfer_claim(wire, model, lien, (size_t)i);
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
    transfer_lists(wire, model);
    /* No step has been assessed yet. */
    if (wire_is_reading(wire) && catalog_has_ends(&model->catalog))
        model->expiry_ms = 1;
}
