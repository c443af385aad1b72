/* Carries out the model's orders. */
#include "runtime/controller/orders.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "runtime/controller/accounts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/chronicle.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/diary.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/resizes.h"
#include "runtime/controller/visits.h"
#include "runtime/controller/worlds.h"
#include "runtime/model/lists.h"
#include "runtime/model/start.h"

/* Beyond this many, failures are left to the closing summary. */
#define MOST_NOTICES 20

struct audience {
    struct link **links;
    size_t count;
};

static void audience_add(struct audience *audience, const struct agent_peer *peer)
{
    *ARRAY_PUSH(audience->links, audience->count) = peer->link;
}

/* Takes the tail, and empties the audience. */
static void audience_tell(struct audience *audience, struct message *message)
{
    link_send_all(audience->links, audience->count, message);
    free(audience->links);
    *audience = (struct audience){0};
}

/* NULL for a part whose node has been lost, even if another has its id now. */
static struct agent_peer *peer_of(const struct controller *controller, const struct part *part)
{
    return peer_by_incarnation(controller, part->grant.node->facts.incarnation);
}

void orders_send(struct controller *controller, const struct attempt *attempt, struct message *message)
{
    message->serial = attempt->serial;
    bool ended_too = message->type == MESSAGE_RETIRE || message->type == MESSAGE_FENCE ||
                     message->type == MESSAGE_SAY_AGAIN;
    struct audience audience = {0};
    for (const struct part *part = attempt->parts; part < attempt->parts + attempt->part_count; part++) {
        struct agent_peer *peer = part->ended && !ended_too ? NULL : peer_of(controller, part);
        if (peer && peer->link)
            audience_add(&audience, peer);
        else if (peer && message->type == MESSAGE_SIGNAL)
            peer_send(peer, message);
    }
    audience_tell(&audience, message);
}

/* A job's environment and a step's command travel to a node once. */
static void brief(struct charge *charge, const struct step *step, struct audience *strangers,
                  struct audience *unversed)
{
    if (strangers->count > 0) {
        struct message message = {
            .type = MESSAGE_JOB, .job = charge->id, .number = charge->run, .value = charge->window};
        struct wire wire = wire_writer(&message.tail);
        job_spec_transfer_head(&wire, &step->job->spec);
        link_send_all(strangers->links, strangers->count, &message);
        if (charge->is_suspended)
            link_send_all(strangers->links, strangers->count,
                          &(struct message){.type = MESSAGE_SIGNAL, .job = charge->id, .code = SIGSTOP});
        free(strangers->links);
    }
    if (unversed->count > 0) {
        struct message message = {.type = MESSAGE_STEP, .job = charge->id, .step = step->number};
        struct wire wire = wire_writer(&message.tail);
        step_spec_transfer(&wire, &step->job->spec.steps[step->number]);
        audience_tell(unversed, &message);
    }
}

static char *world_name(const struct controller *controller, int64_t serial)
{
    return xasprintf("%s-%" PRId64, controller->secret.text, serial);
}

static struct message start_message(const struct controller *controller, const struct attempt *attempt)
{
    const struct step *step = attempt->step;
    const struct slice_plan *plan = worlds_slice(controller, attempt);
    struct start_order order = {.port = step->port};
    if (plan) {
        order = (struct start_order){xstrdup(plan->secret), .node = plan->first_node,
                                     .leader_address = xstrdup(plan->leader_address)};
        layout_copy(&order.layout, &plan->whole);
    } else {
        order.world = world_name(controller, attempt->serial);
        if (attempt->part_count > 1 || step->tasks > 1 || step->spec->service)
            order.leader_address = xstrdup(node_address(controller->model, attempt->parts->grant.node));
        attempt_place(attempt, &order.layout);
    }
    order.holding = attempt->holding;
    attempt_variables(attempt, &order.variables);
    struct message message = {.type = MESSAGE_START,
                              .serial = attempt->serial,
                              .job = step->job->id,
                              .step = step->number,
                              .index = attempt->index,
                              .value = attempt->number,
                              .code = order.layout.node_count};
    struct wire wire = wire_writer(&message.tail);
    start_order_transfer(&wire, &order);
    start_order_clear(&order);
    return message;
}

void orders_send_start(struct controller *controller, const struct attempt *attempt, struct agent_peer *only)
{
    const struct step *step = attempt->step;
    struct charge *charge = charge_find(controller, step->job->id);
    struct audience all = {0};
    struct audience strangers = {0};
    struct audience unversed = {0};
    for (size_t i = 0; i < (only ? 1 : attempt->part_count); i++) {
        struct agent_peer *peer = only ? only : peer_of(controller, &attempt->parts[i]);
        if (!peer || !peer->link)
            continue;
        struct visit *visit = visit_of(peer, charge);
        if (!visit->is_briefed)
            audience_add(&strangers, peer);
        visit->is_briefed = true;
        if (!idset_contains(&visit->steps, step->number)) {
            idset_add(&visit->steps, step->number);
            audience_add(&unversed, peer);
        }
        audience_add(&all, peer);
    }
    if (all.count == 0)
        return;
    brief(charge, step, &strangers, &unversed);
    struct message message = start_message(controller, attempt);
    audience_tell(&all, &message);
}

/* Only an instance of one node has followers. */
static void send_follower(const struct controller *controller, const struct follower *follower)
{
    if (!controller->peers->link)
        return;
    const struct step *step = follower->step;
    struct message message = {.type = MESSAGE_FOLLOWER,
                              .serial = follower->serial,
                              .job = step->job->id,
                              .step = step->number,
                              .index = numbering_index(&step->numbering, follower->position),
                              .value = follower->number,
                              .code = 1};
    struct start_order order = {world_name(controller, follower->serial), {.node_count = 1}};
    lists_variables(step, message.index, &order.variables);
    struct wire wire = wire_writer(&message.tail);
    start_order_transfer(&wire, &order);
    start_order_clear(&order);
    link_send(controller->peers->link, &message);
}

void orders_recall_followers(const struct controller *controller)
{
    const struct follower *first = controller->model->followers;
    if (first && controller->peers->link)
        link_send(controller->peers->link,
                  &(struct message){.type = MESSAGE_RECALL, .serial = first->prev->serial});
}

static void apply_end(struct charge *charge, struct node *node, const struct message *report)
{
    struct model *model = charge->controller->model;
    model_apply(model, &(struct model_event){.kind = EVENT_ATTEMPT_ENDED,
                                             .serial = report->serial,
                                             .node = node,
                                             .was_quick = report->code,
                                             .follower = report->index});
    const struct attempt *follower = report->index ? model_attempt(model, report->index) : NULL;
    if (follower && follower->step->job == charge->job)
        chronicle_start(charge, follower);
}

/* By the node's own word, or with an ORDER_ABANDON. */
void orders_end_part(struct controller *controller, struct attempt *attempt, struct node *node,
                     const struct message *report, struct order *abandon)
{
    struct charge *charge = charge_find(controller, attempt->step->job->id);
    bool is_last = attempt_awaits_only(attempt, node);
    char *failure = NULL;
    if (is_last && attempt->failure && !controller->is_replaying && charge->notices <= MOST_NOTICES)
        failure = xasprintf("%s%s", attempt->failure,
                            attempt->outcome == STATE_WAITING ? "; it will be tried again" : "");
    struct buffer figures = {0};
    accounts_end_part(controller, attempt, report ? &report->tail : NULL, is_last ? &figures : NULL);
    if (is_last)
        chronicle_end(charge, attempt, &figures);
    buffer_clear(&figures);
    if (is_last && (attempt->part_count > 1 || worlds_slice(controller, attempt))) {
        diary_flush(controller);
        orders_send(controller, attempt, &(struct message){.type = MESSAGE_RETIRE});
        worlds_forget(controller, attempt->serial);
    }
    if (report)
        apply_end(charge, node, report);
    else
        model_commit(controller->model, abandon);
    if (failure && charge->job->open_steps > 0)
        charge_tell(charge,
                    charge->notices++ < MOST_NOTICES ? failure : "further failures are left to the summary");
    free(failure);
    if (!is_last && charge->is_direct)
        visits_ask_for_input(charge);
}

static void record_step(struct charge *charge, const struct step *step)
{
    struct step_status status = {0};
    step_report(step, &status);
    struct message record = {.type = RECORD_STEP, .step = step->number};
    struct wire wire = wire_writer(&record.tail);
    step_status_transfer(&wire, &status);
    records_add(charge, &record);
    buffer_clear(&record.tail);
    step_status_clear(&status);
}

/* The step's indices, and those of the steps that inherit them, must be known to a reader after a crash. */
static void record_list(struct charge *charge, const struct step *step, const struct buffer *text)
{
    if (step->items.value_count > 0)
        records_add(charge, &(struct message){.type = RECORD_ITEMS, .step = step->number, .tail = *text});
    const struct step **heirs = NULL;
    size_t count = 0;
    for (; step; step = count ? heirs[--count] : NULL) {
        record_step(charge, step);
        for (size_t i = 0; i < step->dependant_count; i++)
            if (step->dependants[i].step->spec->indices_from == step->number)
                *ARRAY_PUSH(heirs, count) = step->dependants[i].step;
    }
    free(heirs);
}

static void finish(struct controller *controller, struct order *order)
{
    struct charge *charge = charge_find(controller, order->job->id);
    job_report(controller->model, order->job, &charge->outcome);
    charge->stop_signal = order->job->stop_signal;
    charge->job = NULL;
    charge->phase = PHASE_FINISHED;
    model_commit(controller->model, order);
    if (!controller->is_replaying)
        charge_review(charge);
}

static void execute(struct controller *controller, struct order *order)
{
    struct agent_peer *dismissed =
        order->kind == ORDER_DISMISS ? peer_find(controller, order->node->id) : NULL;
    if (order->kind == ORDER_FINISH) {
        finish(controller, order);
        return;
    }
    if (order->kind == ORDER_ABANDON) {
        orders_end_part(controller, order->attempt, order->node, NULL, order);
        return;
    }
    if (order->kind == ORDER_KILL)
        orders_send(controller, order->attempt,
                    &(struct message){.type = MESSAGE_KILL, .code = order->attempt->kill_signal});
    if (order->kind == ORDER_REFIT)
        resizes_refit(controller, order->attempt, NULL);
    if (order->kind == ORDER_ANSWER)
        resizes_conclude(controller, order->token, order->failure);
    if (dismissed)
        peer_dismiss(dismissed);
    model_commit(controller->model, order);
    if (order->kind == ORDER_START) {
        orders_send_start(controller, order->attempt, NULL);
        chronicle_start(charge_find(controller, order->step->job->id), order->attempt);
    } else if (order->kind == ORDER_FOLLOW) {
        send_follower(controller, controller->model->followers->prev);
    } else if (order->kind == ORDER_LOAD) {
        record_list(charge_find(controller, order->step->job->id), order->step, order->text);
    }
}

/* What ORDER_LOAD has read. */
struct load {
    struct buffer text;
    char *failure;
};

static void transfer(struct wire *wire, struct model *model, struct order *order, struct load *load)
{
    order_transfer(wire, model, order);
    if (order->kind != ORDER_LOAD)
        return;
    wire_buffer(wire, &load->text);
    wire_text(wire, &load->failure);
}

static void execute_loaded(struct controller *controller, struct order *order, struct load *load,
                           bool is_sound)
{
    if (order->kind == ORDER_LOAD) {
        order->text = &load->text;
        order->failure = load->failure;
    }
    if (is_sound)
        execute(controller, order);
    buffer_clear(&load->text);
    free(load->failure);
}

void orders_carry_out(struct controller *controller, struct order *order)
{
    struct load load = {0};
    struct error error;
    if (order->kind == ORDER_LOAD &&
        buffer_read_plain_file(&load.text, order->step->spec->list.file, LISTING_LIMIT, &error) < 0)
        load.failure = xstrdup(error.text);
    if (controller->setup.journal) {
        struct message entry = {.type = ENTRY_ORDER};
        struct wire wire = wire_writer(&entry.tail);
        transfer(&wire, controller->model, order, &load);
        diary_note(controller, &entry);
        buffer_clear(&entry.tail);
    }
    execute_loaded(controller, order, &load, true);
}

bool orders_replay(struct controller *controller, const struct message *entry)
{
    struct order order = {0};
    struct load load = {0};
    struct wire wire = message_reader(entry);
    transfer(&wire, controller->model, &order, &load);
    execute_loaded(controller, &order, &load, wire_finish(&wire));
    return wire_finish(&wire);
}
