/* Orders on a wire. One that is read is checked to be one that the model could have given. */
#include "runtime/model/model.h"

#include "runtime/model/allot.h"
#include "runtime/model/references.h"
#include "runtime/model/search.h"

static bool can_take(const struct step *step, struct share share, uint64_t mark)
{
    struct amounts wanted = allot_amounts(step, share);
    bool is_new = share.node->chosen_mark != mark;
    share.node->chosen_mark = mark;
    return is_new && share.node->state == NODE_UP && amounts_cover(&share.node->free, &wanted);
}

static void transfer_start(struct wire *wire, struct model *model, struct order *order)
{
    const struct step *step = order->step;
    struct choice *choice = &model->scratch->start;
    wire_bool(wire, &order->overtakes);
    size_t count = (size_t)wire_bounded(wire, (int64_t)choice->count, MOST_TASKS + 1);
    bool is_reading = wire_is_reading(wire);
    if (is_reading)
        choice->count = 0;
    uint64_t mark = mark_create(model);
    int64_t tasks = 0;
    for (size_t i = 0; i < count; i++) {
        struct share share = is_reading ? (struct share){0} : choice->shares[i];
        share.node = node_refer(wire, model, share.node);
        WIRE_BOUNDED(wire, share.tasks, step->width + 1);
        if (!is_reading)
            continue;
        wire_check(wire,
                   share.node && (share.tasks > 0 || allot_is_given(step)) && can_take(step, share, mark));
        if (wire->failed)
            return;
        tasks += share.tasks;
        choice_add(choice, share);
    }
    if (!is_reading)
        return;
    wire_check(wire, count > 0 && tasks == step->width && step->prev &&
                         claims_are_free(step->claims, step->claim_count));
    order->node = wire->failed ? NULL : choice->shares->node;
}

static void transfer_abandon(struct wire *wire, struct model *model, struct order *order)
{
    struct attempt *attempt = order->attempt;
    struct part *part =
        part_refer(wire, model, attempt ? &attempt->parts[attempt_part(attempt, order->node)] : NULL);
    wire_check(wire, part && part->lost_prev);
    if (!part)
        return;
    order->attempt = part->attempt;
    order->node = part->grant.node;
}

static void transfer_step_order(struct wire *wire, struct model *model, struct order *order)
{
    struct step *step = order->step = step_refer(wire, model, order->step);
    if (step && order->kind == ORDER_START)
        transfer_start(wire, model, order);
    else if (step && order->kind == ORDER_FOLLOW)
        wire_check(wire, step->running > 0 && !step->retries && !idset_is_empty(&step->startable));
    else if (step)
        wire_check(wire,
                   order->kind == ORDER_LOAD ? step->load_prev != NULL : step->prev || step->stranded_prev);
}

void order_transfer(struct wire *wire, struct model *model, struct order *order)
{
    if (wire_is_reading(wire))
        *order = (struct order){0};
    WIRE_BOUNDED(wire, order->kind, ORDER_COUNT);
    switch (order->kind) {
    case ORDER_KILL:
    case ORDER_REFIT:
        order->attempt = attempt_refer(wire, model, order->attempt);
        break;
    case ORDER_ANSWER:
        wire_int64(wire, &order->token);
        wire_check(wire, model->to_answer && model->to_answer->resize.token == order->token);
        order->failure = model->to_answer ? model->to_answer->failure : NULL;
        break;
    case ORDER_FINISH:
        order->job = job_refer(wire, model, order->job);
        wire_check(wire, order->job && order->job->open_steps == 0);
        break;
    case ORDER_ABANDON:
        transfer_abandon(wire, model, order);
        break;
    case ORDER_DISMISS:
        order->node = node_refer(wire, model, order->node);
        wire_check(wire, order->node && order->node->prev && !order->node->is_retired);
        break;
    default:
        transfer_step_order(wire, model, order);
    }
}
