#include "runtime/model/nodes.h"

#include "runtime/model/attempt.h"
#include "runtime/model/liens.h"
#include "runtime/model/needs.h"
#include "runtime/model/queue.h"
#include "runtime/model/start.h"
#include "runtime/model/step.h"

struct node *model_node(const struct model *model, int64_t id)
{
    struct node *node;
    HASH_FIND(hh, model->nodes, &id, sizeof id, node);
    return node;
}

const char *nodes_address(const struct model *model, const char *address)
{
    return address ? address : model->head_address ? model->head_address : LOCAL_ADDRESS;
}

const char *node_address(const struct model *model, const struct node *node)
{
    return nodes_address(model, node->facts.address);
}

void nodes_reassess(struct model *model, bool has_grown)
{
    model->epoch++;
    for (struct step *step = model->stranded; has_grown && step; step = step->stranded_next)
        step_touch(model, step);
    for (struct step *step = queue_first(model); !has_grown && step; step = queue_next(step))
        step_touch(model, step);
}

/* Whether any step could tell if this node, which is up, were not: it has too few others just like it. */
static bool matters(const struct model *model, const struct node *node)
{
    return node->filings[VIEW_OFFERED].bin->count <= model->most_nodes;
}

void model_set_pool(struct model *model, const char *name, int64_t total)
{
    struct pool *pool = pool_find(model->pools, name);
    pool = pool ? pool : pool_add(&model->pools, name, 0);
    int64_t growth = total - pool->total;
    pool->total = total;
    pool->free += growth;
    pool->was_lowered |= growth < 0;
    if (growth != 0)
        nodes_reassess(model, growth > 0);
    model_settle(model);
}

void nodes_enter(struct model *model, struct node *node)
{
    if (node->is_retired)
        DL_APPEND(model->retired, node);
    else
        HASH_ADD(hh, model->nodes, id, sizeof node->id, node);
    model->unreachable += node->state == NODE_UP && !node->is_reachable;
    catalog_file(node);
}

struct node *model_add_node(struct model *model, struct node_facts *facts)
{
    struct node *former = model_node(model, facts->id);
    if (former) {
        nodes_lose(model, former);
        nodes_clear(model, former);
        nodes_retire(model, former);
    }
    struct node *node = node_create(facts, &model->catalog);
    node->serial = ++model->last_node_serial;
    node->is_reachable = true;
    nodes_enter(model, node);
    if (!model->head_address && node->facts.head_address)
        model->head_address = xstrdup(node->facts.head_address);
    if (matters(model, node))
        nodes_reassess(model, true);
    model_settle(model);
    return node;
}

void model_reach(struct model *model, struct node *node, bool is_reachable)
{
    if (node->state == NODE_UP)
        model->unreachable += node->is_reachable - is_reachable;
    node->is_reachable = is_reachable;
    catalog_file(node);
}

/* Licences wait for a lost node to be cleared, which it cannot be once it has left. */
bool nodes_may_dismiss(const struct model *model, const struct node *node)
{
    if (node->is_retired || node->parts)
        return false;
    if (!node->is_unwanted)
        return node->state == NODE_DRAINING;
    return node->is_cleared || (node->references == 0 && !liens_await(model, node->id));
}

void nodes_review(struct model *model, struct node *node)
{
    if (!node->is_retired)
        LIST_KEEP(model->to_dismiss, node, prev, next, nodes_may_dismiss(model, node));
}

static void take_down(struct model *model, struct node *node, enum node_state state)
{
    if (node->state == NODE_UP && matters(model, node))
        nodes_reassess(model, false);
    model->unreachable -= node->state == NODE_UP && !node->is_reachable;
    model->has_shrunk = true;
    node->state = state;
    catalog_file(node);
    nodes_review(model, node);
}

void nodes_drain(struct model *model, struct node *node)
{
    if (node->state == NODE_UP)
        take_down(model, node, NODE_DRAINING);
    node->is_unwanted = node->state == NODE_LOST;
    nodes_review(model, node);
}

void nodes_lose(struct model *model, struct node *node)
{
    if (node->state == NODE_LOST || node->is_retired)
        return;
    take_down(model, node, NODE_LOST);
    node->is_reachable = false;
    for (struct part *part = node->parts; part; part = part->next)
        part_lose(model, part);
}

void nodes_clear(struct model *model, struct node *node)
{
    if (node->state != NODE_LOST || node->is_cleared)
        return;
    node->is_cleared = true;
    liens_clear_node(model, node->id);
    nodes_review(model, node);
}

void nodes_retire(struct model *model, struct node *node)
{
    LIST_KEEP(model->to_dismiss, node, prev, next, false);
    HASH_DEL(model->nodes, node);
    node->is_retired = true;
    if (node->references > 0)
        DL_APPEND(model->retired, node);
    else
        node_destroy(node);
}

void nodes_unrefer(struct model *model, struct node *node)
{
    node->references--;
    nodes_review(model, node);
    if (node->references > 0 || !node->is_retired)
        return;
    DL_DELETE(model->retired, node);
    node_destroy(node);
}
