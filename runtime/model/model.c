/* The model as a whole: what to do next, and what doing it changes. */
#include "runtime/model/model.h"

#include <inttypes.h>

#include "runtime/model/attempt.h"
#include "runtime/model/failure.h"
#include "runtime/model/followers.h"
#include "runtime/model/jobs.h"
#include "runtime/model/liens.h"
#include "runtime/model/lists.h"
#include "runtime/model/needs.h"
#include "runtime/model/nodes.h"
#include "runtime/model/schedule.h"
#include "runtime/model/search.h"
#include "runtime/model/shortage.h"
#include "runtime/model/step.h"
#include "runtime/model/waiters.h"

struct model *model_create(void)
{
    struct model *model = xcalloc(1, sizeof *model);
    model->scratch = xcalloc(1, sizeof *model->scratch);
    model->epoch = 1;
    return model;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    while (model->waiters || model->to_answer)
        waiter_destroy(model, model->waiters ? model->waiters : model->to_answer);
    followers_drop(model, INT64_MAX);
    while (model->attempts)
        attempt_destroy(model, model->attempts);
    while (model->jobs || model->held)
        job_destroy(model->jobs ? model->jobs : model->held);
    while (model->liens)
        lien_destroy(model, model->liens);
    while (model->nodes)
        nodes_retire(model, model->nodes);
    struct node *node, *next;
    DL_FOREACH_SAFE (model->retired, node, next)
        node_destroy(node);
    pools_destroy(model->pools);
    free(model->scratch->start.shares);
    free(model->scratch->trial.shares);
    free(model->scratch->assessment.shares);
    free(model->scratch);
    free(model->head_address);
    free(model);
}

int64_t model_deadline(const struct model *model)
{
    int64_t due_ms = model->delayed ? model->delayed->due_ms : 0;
    bool expires = model->queue && model->expiry_ms && (!due_ms || model->expiry_ms < due_ms);
    return expires ? model->expiry_ms : due_ms;
}

bool model_needs_time(const struct model *model)
{
    return (model->queue || model->to_load) && catalog_has_ends(&model->catalog);
}

static struct node *next_to_dismiss(const struct model *model)
{
    struct node *node = model->to_dismiss;
    while (node && node->is_detained && node->state != NODE_LOST)
        node = node->next;
    return node;
}

bool model_next(const struct model *model, struct order *order)
{
    const struct part *lost = model->to_abandon;
    struct node *leaving = next_to_dismiss(model);
    if (lost)
        *order = (struct order){.kind = ORDER_ABANDON, .attempt = lost->attempt, .node = lost->grant.node};
    else if (model->to_kill)
        *order = (struct order){.kind = ORDER_KILL, .attempt = model->to_kill};
    else if (model->to_refit)
        *order = (struct order){.kind = ORDER_REFIT, .attempt = model->to_refit};
    else if (model->to_answer)
        *order = (struct order){.kind = ORDER_ANSWER,
                                .token = model->to_answer->resize.token,
                                .failure = model->to_answer->failure};
    else if (model->to_finish)
        *order = (struct order){.kind = ORDER_FINISH, .job = model->to_finish};
    else if (leaving)
        *order = (struct order){.kind = ORDER_DISMISS, .node = leaving};
    else if (model->to_load)
        *order = (struct order){.kind = ORDER_LOAD, .step = model->to_load};
    else if (!schedule_next(model, order))
        *order = (struct order){.kind = ORDER_FOLLOW, .step = followers_wanted(model)};
    return order->kind != ORDER_FOLLOW || order->step;
}

static const struct node *first_lost(const struct model *model)
{
    const struct node *node = model->nodes;
    while (node && node->state != NODE_LOST)
        node = node->hh.next;
    return node;
}

static void give_up(struct model *model, struct step *step)
{
    struct error error;
    /* It waited for nodes that would last, and none can join any longer. */
    if (step->stranded_prev && !search_is_hopeless(step)) {
        step_touch(model, step);
        return;
    }
    search_assess(step);
    if (step->is_possible) {
        step_fail(model, step, "it can never start, because running services hold what it needs",
                  EXIT_MUSTER);
        return;
    }
    const struct node *lost = model->may_burst ? NULL : first_lost(model);
    shortage_explain(step, &error);
    if (lost)
        error_format(&error, "node %" PRId64 " (%s) was lost, and it cannot start on what is left: %s",
                     lost->id, lost->facts.host, error.text);
    else if (model->may_burst)
        error_format(&error, "it can never start, even with what automatic bursts could add: %s", error.text);
    else
        error_format(&error, "it cannot start on what is left: %s", error.text);
    step_fail(model, step, error.text,
              lost ? fault_exit_status(&(struct fault){.cause = CAUSE_NODE_LOST}) : EXIT_MUSTER);
}

void model_commit(struct model *model, struct order *order)
{
    switch (order->kind) {
    case ORDER_KILL:
        attempt_kill_sent(model, order->attempt);
        break;
    case ORDER_FINISH:
        job_destroy(order->job);
        break;
    case ORDER_LOAD:
        if (order->failure)
            step_fail(model, order->step, order->failure, EXIT_MUSTER);
        else
            lists_load(model, order->step, order->text);
        break;
    case ORDER_GIVE_UP:
        give_up(model, order->step);
        break;
    case ORDER_START:
        order->attempt = attempt_start(model, order);
        break;
    case ORDER_FOLLOW:
        follower_create(model, order->step);
        break;
    case ORDER_ABANDON:
        part_end(model, &order->attempt->parts[attempt_part(order->attempt, order->node)]);
        break;
    case ORDER_DISMISS:
        nodes_retire(model, order->node);
        break;
    case ORDER_REFIT:
        LIST_KEEP(model->to_refit, order->attempt, refit_prev, refit_next, false);
        return;
    case ORDER_ANSWER:
        waiter_destroy(model, model->to_answer);
        return;
    case ORDER_COUNT:
        break;
    }
    model_settle(model);
}
