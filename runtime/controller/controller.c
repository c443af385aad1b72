#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/controller/accounts.h"
#include "runtime/controller/admission.h"
#include "runtime/controller/agents.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/clients.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/diary.h"
#include "runtime/controller/joining.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/overviews.h"
#include "runtime/controller/polls.h"
#include "runtime/controller/recovery.h"
#include "runtime/controller/resizes.h"
#include "runtime/controller/tickets.h"
#include "runtime/controller/worlds.h"

/* How stale the model's time may be, when it asks whether work will end before a node does. */
#define TICK_MS 100

void controller_wake(struct controller *controller)
{
    event_active(controller->decide, 0, 0);
}

void controller_tick(struct controller *controller)
{
    if (!controller->is_replaying)
        enact(controller,
              &(struct message){.type = ENTRY_TICK, .value = now_ms() + controller->clock_offset});
}

/* Until it has heard from everyone, a controller that may be behind could start something twice. */
static bool holds_back(const struct controller *controller, const struct order *order)
{
    bool is_new_work = order->kind == ORDER_START || order->kind == ORDER_LOAD ||
                       order->kind == ORDER_GIVE_UP || order->kind == ORDER_FOLLOW;
    return (is_new_work && (controller->stall || controller->awaits_commit || controller->is_behind)) ||
           (order->kind == ORDER_FOLLOW && controller->resizings);
}

static void on_decide(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    struct model *model = controller->model;
    int64_t now = now_ms() + controller->clock_offset;
    if ((model_deadline(model) && model_deadline(model) <= now) ||
        (model_needs_time(model) && now - model->now_ms >= TICK_MS))
        controller_tick(controller);
    if (controller->is_behind && controller->absent == 0 && !controller->awaits_commit)
        enact(controller, &(struct message){.type = ENTRY_CAUGHT_UP});
    resizes_take_up_deferred(controller);
    struct order order;
    while (model_next(model, &order) && !holds_back(controller, &order)) {
        if (order.kind == ORDER_START || order.kind == ORDER_FOLLOW)
            overview_note_start(order.step, now);
        orders_carry_out(controller, &order);
    }
    nodes_prepare_dismissals(controller);
    diary_flush(controller);
    resizes_confirm(controller);
    if (model_deadline(model))
        timer_set(controller->decide, MAX(model_deadline(model) - now_ms() - controller->clock_offset, 0));
    bursts_keep_watch(controller);
    controller_end_if_due(controller);
}

void controller_adopt_settings(struct controller *controller)
{
    const struct settings *settings = &controller->settings;
    for (size_t i = 0; i < settings->pool_count; i++)
        model_set_pool(controller->model, settings->pools[i].name, settings->pools[i].count);
    controller->model->may_burst = settings->burst_count > 0 && controller->setup.hooks.errand;
    if (controller->setup.hooks.retime)
        controller->setup.hooks.retime(controller->setup.context, &settings->timing);
    for (struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer->link)
            peer_welcome(peer, false);
}

static bool apply_settings(struct controller *controller, const struct buffer *bytes)
{
    struct settings settings = {0};
    struct wire wire = wire_reader(bytes->data, bytes->length);
    settings_transfer(&wire, &settings);
    bool is_whole = wire_finish(&wire);
    settings_clear(is_whole ? &controller->settings : &settings);
    if (is_whole) {
        controller->settings = settings;
        controller->settings_version++;
        controller_adopt_settings(controller);
    }
    return is_whole;
}

static void apply_shutdown(struct controller *controller, int signal)
{
    controller->is_shutting_down = true;
    if (!signal)
        return;
    controller->shutdown_signal = signal;
    for (const struct job *job = controller->model->jobs; job; job = job->hh.next)
        model_apply(controller->model,
                    &(struct model_event){.kind = signal == SIGINT ? EVENT_CANCEL : EVENT_STOP_JOB,
                                          .job = job->id,
                                          .signal = signal,
                                          .step = NO_STEP});
}

bool entry_apply(struct controller *controller, const struct message *entry)
{
    if (is_report(entry->type))
        return agents_apply_report(controller, entry);
    switch (entry->type) {
    case ENTRY_TICK:
        model_apply(controller->model, &(struct model_event){.kind = EVENT_TICK, .now_ms = entry->value});
        return true;
    case ENTRY_BEHIND:
        controller->is_behind = true;
        /* The nodes may have obeyed refits that the copy lacks. */
        controller->has_resized = true;
        controller->model->last_serial += entry->value;
        charges_stop_doubtful(controller);
        return true;
    case ENTRY_CAUGHT_UP:
        controller->is_behind = false;
        return true;
    case ENTRY_ORDER:
        return orders_replay(controller, entry);
    case ENTRY_NODE:
    case ENTRY_NODE_EVENT:
        return nodes_apply(controller, entry);
    case ENTRY_SUBMIT:
        return admission_replay(controller, entry);
    case ENTRY_SETTINGS:
        return apply_settings(controller, &entry->tail);
    case MESSAGE_RESIZE:
        return resizes_apply(controller, entry);
    case ENTRY_TICKET:
        return tickets_apply(controller, entry);
    case ENTRY_BURST:
        return bursts_apply(controller, entry);
    case ENTRY_TOKEN:
        controller->recent_tokens[controller->token_count++ % RECENT_TOKENS] = entry->serial;
        return true;
    case ENTRY_SHUT_DOWN:
        apply_shutdown(controller, entry->code);
        return true;
    default:
        return charges_apply(controller, entry);
    }
}

/* Reports come in numbers, and nothing that cannot be taken back follows from one before the next decision.
 */
void enact(struct controller *controller, const struct message *entry)
{
    diary_note(controller, entry);
    if (!is_report(entry->type))
        diary_flush(controller);
    if (!is_report(entry->type) && entry->type != ENTRY_TICK)
        orders_recall_followers(controller);
    entry_apply(controller, entry);
    controller_wake(controller);
}

void controller_shut_down(struct controller *controller, int signal)
{
    if (!controller->is_shutting_down || (signal && signal != controller->shutdown_signal))
        enact(controller, &(struct message){.type = ENTRY_SHUT_DOWN, .code = signal});
    clients_take_up_deferred(controller);
    charges_review(controller);
}

void controller_end_if_due(struct controller *controller)
{
    if (controller->is_shutting_down)
        charges_call_last(controller);
    if (!controller->is_shutting_down || controller->has_ended || controller->tokens || controller->bursts ||
        (controller->absent > 0 && controller->shutdown_signal != SIGKILL))
        return;
    controller->has_ended = true;
    for (struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer->link)
            link_send(peer->link, &(struct message){.type = MESSAGE_LEAVE, .code = SIGKILL});
    if (controller->setup.hooks.ended)
        controller->setup.hooks.ended(controller->setup.context, !controller->is_ready);
}

static void begin_afresh(struct controller *controller)
{
    controller->secret = token_create();
    controller->next_node_id = controller->first_nodes_missing = controller->setup.first_nodes;
    controller->is_ready = controller->setup.first_nodes == 0;
    struct buffer bytes = {0};
    struct settings borrowed = *controller->setup.settings;
    struct wire wire = wire_writer(&bytes);
    settings_transfer(&wire, &borrowed);
    apply_settings(controller, &bytes);
    buffer_clear(&bytes);
    diary_start(controller);
}

struct controller *controller_create(struct event_base *base, const struct controller_setup *setup,
                                     struct error *error)
{
    struct controller *controller = xcalloc(1, sizeof *controller);
    controller->base = base;
    controller->setup = *setup;
    controller->model = model_create();
    controller->model->may_grow = setup->may_grow;
    controller->decide = must(evtimer_new(base, on_decide, controller));
    commits_start(controller);
    if (!setup->past || setup->past->length == 0) {
        begin_afresh(controller);
    } else if (recover(controller, error) < 0) {
        controller_destroy(controller);
        return NULL;
    }
    joining_await_first_nodes(controller);
    return controller;
}

void controller_destroy(struct controller *controller)
{
    if (!controller)
        return;
    polls_destroy(controller);
    clients_destroy(controller);
    resizes_destroy(controller);
    accounts_destroy(controller);
    while (controller->tokens)
        charge_destroy(controller->tokens);
    while (controller->peers)
        peer_destroy(controller->peers);
    worlds_destroy(controller);
    tickets_destroy(controller);
    bursts_destroy(controller);
    commits_stop(controller);
    event_free(controller->decide);
    event_close(controller->patience);
    event_close(controller->absence_over);
    event_close(controller->submitters_over);
    event_close(controller->last_call);
    model_destroy(controller->model);
    settings_clear(&controller->settings);
    idset_clear(&controller->dismissed);
    strings_clear(&controller->launch_failure);
    buffer_clear(&controller->unwritten);
    buffer_clear(&controller->uncopied);
    buffer_clear(&controller->compacted);
    free(controller);
}
