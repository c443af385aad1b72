#include "runtime/model/schedule.h"

#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/queue.h"
#include "runtime/model/search.h"
#include "runtime/model/services.h"
#include "runtime/model/waiters.h"

/* So that the cost of a decision does not grow with the queue: how many steps are tried for a gap from its
 * front, and from the end of the oldest job's part, where the narrowest tend to be; and for how many blocked
 * ones room is held. */
#define LOOK_AHEAD 1024
#define LOOK_BACK 64
#define MOST_HELD_FOR 64

/* One pass along the queue. */
struct round {
    const struct model *model;
    bool is_at_rest; /* then nothing is held, since nothing would come of waiting */
    uint64_t mark;   /* of the nodes and pools that hold something */
    /* The blocked steps for which nothing is held yet. That waits until some younger step might start. */
    struct step *unheld;
    int held_count;
    bool has_passed_over; /* some of the oldest job's steps, for which room is held only against other jobs */
    bool holds_wide;      /* only the oldest step of several nodes is held for, to bound the cost */
    bool defers_service;  /* a job waits to start its first service, so younger ones do too */
};

static struct search search_for(const struct model *model, struct step *step, enum view view)
{
    struct search search = {step, view, view == VIEW_FREE ? &model->scratch->start : &model->scratch->trial};
    if (step->spec->service) {
        search.first = services_home(model, step);
        search.accepts = services_leave_room;
    }
    return search;
}

static void hold_share(const struct round *round, const struct step *step, struct share share)
{
    struct node *node = share.node;
    if (node->held_mark != round->mark)
        node->held = (struct amounts){{0}};
    node->held_mark = round->mark;
    /* Any core might be the one that a particular step is waiting for. */
    struct amounts wanted = allot_amounts(step, share);
    if (allot_is_particular(step))
        wanted.of[RESOURCE_CORES] = node->offered.of[RESOURCE_CORES];
    amounts_raise(&node->held, &wanted);
}

static bool is_wide(const struct step *step)
{
    struct shape shape = shape_of(step);
    return allot_is_given(step) ? step->spec->layout.node_count > 1
                                : shape.large_count + shape.small_count != 1;
}

/* Overtakers starting or ending change nothing in the view that is searched, so the same nodes are held from
 * one round to the next. */
static void hold_for(struct round *round, struct step *step)
{
    for (size_t i = 0; i < step->claim_count; i++)
        if (step->claims[i].count > step->claims[i].pool->free + step->claims[i].pool->overtaken)
            return;
    struct search search = search_for(round->model, step, VIEW_CLEARING);
    if (waiters_hold_back(step) || (round->holds_wide && is_wide(step)) ||
        (step->spec->service && !services_admit(round->model, step)) || !search_nodes(&search))
        return;
    round->holds_wide |= is_wide(step);
    for (size_t i = 0; i < search.choice->count; i++)
        hold_share(round, step, search.choice->shares[i]);
    for (size_t i = 0; i < step->claim_count; i++) {
        struct pool *pool = step->claims[i].pool;
        pool->held = MAX(pool->held_mark == round->mark ? pool->held : 0, step->claims[i].count);
        pool->held_mark = round->mark;
    }
}

/* A step with a running index can have its place when that ends, so its own job need not leave cores idle. */
static void hold_against(struct round *round, const struct step *step)
{
    struct step *first = queue_first(round->model);
    if (round->has_passed_over && step->job != first->job)
        *round =
            (struct round){round->model, false, round->mark, first, .defers_service = round->defers_service};
    for (; round->unheld != step && round->held_count++ < MOST_HELD_FOR;
         round->unheld = queue_next(round->unheld)) {
        if (step->job == first->job && round->unheld->running > 0)
            round->has_passed_over = true;
        else
            hold_for(round, round->unheld);
    }
}

static bool leaves_held_licences(const struct round *round, const struct step *step)
{
    for (size_t i = 0; i < step->claim_count; i++) {
        const struct pool *pool = step->claims[i].pool;
        if (pool->held_mark == round->mark && pool->free - step->claims[i].count < pool->held)
            return false;
    }
    return true;
}

static bool may_serve(struct round *round, const struct step *service)
{
    bool is_first = service->job->running_services == 0 && !service->was_ready;
    round->defers_service |= is_first && !services_admit(round->model, service);
    return !is_first || !round->defers_service;
}

static bool may_start(struct round *round, struct step *step)
{
    search_assess(step);
    if ((step->spec->service && !may_serve(round, step)) ||
        !claims_are_free(step->claims, step->claim_count) || waiters_hold_back(step))
        return false;
    struct search search = search_for(round->model, step, VIEW_FREE);
    search.is_thorough = round->is_at_rest;
    /* Whoever waits for an overtaking service to end is waiting for the rest of its job. */
    if (!round->is_at_rest && step->job->overtaking_services == 0 && step != queue_first(round->model)) {
        if (!shape_may_fit(step, VIEW_FREE))
            return false;
        hold_against(round, step);
        search.holds = round->mark;
    }
    return (!search.holds || leaves_held_licences(round, step)) && search_nodes(&search);
}

static struct step *find_startable(struct round *round)
{
    struct step *first = queue_first(round->model);
    struct step *step = first;
    for (int tried = 0; step && (round->is_at_rest || tried < LOOK_AHEAD); tried++, step = queue_next(step))
        if (may_start(round, step))
            return step;
    if (!step || step->job != first->job)
        return NULL;
    const struct step *untried = step;
    step = first->prev;
    for (int tried = 0; step != untried->prev && tried < LOOK_BACK; tried++, step = step->prev)
        if (may_start(round, step))
            return step;
    return NULL;
}

static bool find_start(const struct model *model, bool is_at_rest, struct order *order)
{
    struct step *first = queue_first(model);
    struct step *step = find_startable(&(struct round){model, is_at_rest, mark_create(model), first});
    /* A service may be the very thing that its own job waits for, so that job does not wait for it to end. */
    if (step)
        *order = (struct order){.kind = ORDER_START,
                                .step = step,
                                .node = model->scratch->start.shares->node,
                                .overtakes = step->spec->service ? step->job != first->job : step != first};
    return step;
}

bool schedule_next(const struct model *model, struct order *order)
{
    *order = (struct order){.kind = ORDER_GIVE_UP, .step = model->may_grow ? NULL : model->stranded};
    if (order->step || !model->queue)
        return order->step;
    bool is_at_rest = services_are_at_rest(model);
    if (model->catalog.bins[VIEW_FREE] && find_start(model, is_at_rest, order))
        return true;
    if (is_at_rest && !(model->may_grow && (model->has_shrunk || model->may_burst)))
        order->step = services_find_victim(model);
    return order->step;
}
