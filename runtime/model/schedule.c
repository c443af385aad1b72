#include "runtime/model/schedule.h"

#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"

/* How many steps are tried for a gap, so that the cost of a decision does not grow with the queue. */
#define LOOK_AHEAD 64

static bool overtakers_alone_block(const struct node *node, const struct step *blocked)
{
    struct amounts without_overtakers = node->free;
    amounts_add(&without_overtakers, &node->overtaken, 1);
    for (size_t i = 0; i < blocked->claim_count; i++)
        if (blocked->claims[i].count > blocked->claims[i].pool->free + blocked->claims[i].pool->overtaken)
            return false;
    return amounts_cover(&without_overtakers, &blocked->wanted);
}

static bool may_overtake(const struct node *node, const struct step *blocked, const struct step *step)
{
    if (blocked->spec->service || !overtakers_alone_block(node, blocked))
        return true;
    /* Any core might be the one that it is waiting for. */
    if (allot_is_particular(blocked))
        return false;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (step->wanted.of[i] > 0 && node->free.of[i] - step->wanted.of[i] < blocked->wanted.of[i])
            return false;
    for (size_t i = 0; i < step->claim_count; i++) {
        const struct pool *pool = step->claims[i].pool;
        if (pool->free - step->claims[i].count < claims_on(blocked->claims, blocked->claim_count, pool))
            return false;
    }
    return true;
}

static bool users_fit(const struct step *service, const struct amounts *room)
{
    for (size_t i = 0; i < service->dependant_count; i++) {
        const struct step *user = service->dependants[i].step;
        if (!user->ended && !user->spec->service && !amounts_cover(room, &user->wanted))
            return false;
    }
    return true;
}

/* Services hold on until their users end, so one more must leave room for its own users and the others'. */
static bool leaves_room(const struct model *model, const struct node *node, const struct step *service)
{
    struct amounts room = node->offered;
    amounts_add(&room, &service->wanted, -1);
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        amounts_add(&room, &attempt->grant.amounts,
                    -(attempt->step->spec->service && attempt->grant.node == node));
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        if (attempt->step->spec->service && !users_fit(attempt->step, &room))
            return false;
    return users_fit(service, &room);
}

/* Whether nothing will change unless something starts. */
static bool is_at_rest(const struct model *model)
{
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next)
        if (!attempt->step->is_ready || attempt->kill_signal || attempt_live_tasks(attempt) == 0)
            return false;
    return !model->delayed;
}

static bool may_start(const struct model *model, const struct node *node, const struct step *step,
                      bool at_rest)
{
    if (!claims_are_free(step->claims, step->claim_count) || !amounts_cover(&node->free, &step->wanted) ||
        (step->spec->service && !leaves_room(model, node, step)))
        return false;
    for (const struct step *blocked = model->queue; !at_rest && blocked != step; blocked = blocked->next)
        if (!may_overtake(node, blocked, step))
            return false;
    return allot_fits(step, node);
}

bool schedule_next(const struct model *model, struct order *order)
{
    bool at_rest = is_at_rest(model);
    struct step *step = model->queue;
    for (int tried = 0; step && (at_rest || tried < LOOK_AHEAD); tried++, step = step->next) {
        struct node *node;
        DL_FOREACH (model->nodes, node) {
            if (!may_start(model, node, step, at_rest))
                continue;
            /* A service may be the very thing that others wait for, so nothing waits for it to end. */
            *order = (struct order){.kind = ORDER_START,
                                    .step = step,
                                    .node = node,
                                    .overtakes = tried > 0 && !step->spec->service};
            return true;
        }
    }
    *order = (struct order){.kind = ORDER_GIVE_UP, .step = model->queue};
    return at_rest && model->queue && model->attempts;
}
