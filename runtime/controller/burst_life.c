/* A request's life. It is on disk before the provider hears of it, and stays until the provider has been told
 * to stop it, so no crash leaks an allocation. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/controller/bursts.h"
#include "runtime/controller/clients.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/tickets.h"

/* Between two questions to a provider about a request that lacks nodes. */
#define FIRST_CHECK_MS 2000
#define LONGEST_CHECK_MS 60000
/* For a request with no node, where the provider cannot say whether one will come. */
#define BLIND_PATIENCE_MS (60 * 60 * 1000)
#define STOP_AGAIN_MS 1000
#define MOST_STOPS_AT_SHUTDOWN 3

static void transfer(struct wire *wire, struct burst *burst)
{
    burst_order_transfer(wire, &burst->order);
    wire_int64(wire, &burst->token);
    WIRE_BOUNDED(wire, burst->state, BURST_STATE_COUNT);
    wire_bool(wire, &burst->has_had_nodes);
}

struct burst *bursts_find(const struct controller *controller, int64_t token)
{
    struct burst *burst;
    DL_SEARCH_SCALAR(controller->bursts, burst, token, token);
    return burst;
}

static void destroy(struct controller *controller, struct burst *burst)
{
    DL_DELETE(controller->bursts, burst);
    burst_order_clear(&burst->order);
    idset_clear(&burst->joined);
    free(burst);
}

/* What an earlier controller had begun may still be on its way to the provider, so the first look is a little
 * later. */
static void take_in(struct controller *controller, struct wire *wire)
{
    struct burst *read = xcalloc(1, sizeof *read);
    transfer(wire, read);
    struct burst *known = bursts_find(controller, read->token);
    read->verb = BURST_CHECK;
    read->active_ms = now_ms();
    read->pause_ms = FIRST_CHECK_MS;
    read->due_ms = now_ms() + FIRST_CHECK_MS;
    if (!known) {
        DL_APPEND(controller->bursts, read);
        controller->burst_count++;
        controller->next_node_id = MAX(controller->next_node_id, read->order.offset + read->order.nodes);
        return;
    }
    known->state = read->state;
    known->has_had_nodes = read->has_had_nodes;
    burst_order_clear(&read->order);
    free(read);
    if (known->state == BURST_OVER)
        destroy(controller, known);
}

bool bursts_apply(struct controller *controller, const struct message *entry)
{
    struct wire wire = message_reader(entry);
    take_in(controller, &wire);
    return wire_finish(&wire);
}

void bursts_transfer(struct wire *wire, struct controller *controller)
{
    struct burst *burst;
    int64_t count;
    int64_t ever = controller->burst_count;
    DL_COUNT(controller->bursts, burst, count);
    wire_int64(wire, &count);
    wire_int64(wire, &ever);
    if (!wire_is_reading(wire))
        DL_FOREACH (controller->bursts, burst)
            transfer(wire, burst);
    for (; wire_is_reading(wire) && count > 0 && !wire->failed; count--)
        take_in(controller, wire);
    controller->burst_count = ever;
}

/* With BURST_OVER, this destroys it. */
static void store_as(struct controller *controller, const struct burst *burst, enum burst_state state)
{
    struct burst changed = *burst;
    changed.state = state;
    struct message entry = {.type = ENTRY_BURST};
    struct wire wire = wire_writer(&entry.tail);
    transfer(&wire, &changed);
    enact(controller, &entry);
    buffer_clear(&entry.tail);
}

struct burst *burst_begin(struct controller *controller, struct burst_order *order, int64_t token)
{
    store_as(controller, &(struct burst){*order, token}, BURST_STORED);
    tickets_issue(controller, order->name, order->settings.name, 0);
    burst_order_clear(order);
    struct burst *burst = bursts_find(controller, token);
    burst->is_busy = true;
    commit_then(controller, (struct sequel){SEQUEL_BURST, .number = token});
    commit_now(controller);
    return burst;
}

static void run_errand(struct controller *controller, struct burst *burst, enum burst_verb verb)
{
    const struct ticket *ticket = tickets_find(controller, burst->order.name);
    struct burst_order order = burst->order;
    order.ticket = ticket && verb == BURST_START ? ticket_format(ticket, controller->setup.addresses) : NULL;
    burst->is_busy = true;
    burst->verb = verb;
    controller->setup.hooks.errand(controller->setup.context, verb, &order, burst->token);
    free(order.ticket);
}

void bursts_stored(struct controller *controller, int64_t token)
{
    struct burst *burst = bursts_find(controller, token);
    burst->is_busy = false;
    if (burst->state == BURST_STORED)
        run_errand(controller, burst, BURST_START);
}

void bursts_answer(struct controller *controller, struct burst *burst, const char *failure)
{
    struct client *client = client_find(controller, burst->asker);
    burst->asker = 0;
    if (client && failure)
        send_refusal_text(client->link, "%s", failure);
    else if (client)
        link_send(client->link, &(struct message){.type = MESSAGE_BURST,
                                                  .node = burst->order.offset,
                                                  .number = burst->order.nodes});
}

void burst_release(struct controller *controller, struct burst *burst)
{
    if (burst->state == BURST_RELEASING)
        return;
    bursts_answer(controller, burst, "the request was withdrawn");
    if (tickets_find(controller, burst->order.name))
        tickets_revoke(controller, burst->order.name);
    store_as(controller, burst, BURST_RELEASING);
    burst->due_ms = 0;
}

static void fail(struct controller *controller, struct burst *burst, const char *why)
{
    bursts_answer(controller, burst, why);
    source_failed(controller, burst->order.settings.name, why);
    burst_release(controller, burst);
}

static void on_asked(struct controller *controller, struct burst *burst)
{
    store_as(controller, burst, BURST_ASKED);
    bursts_answer(controller, burst, NULL);
    burst->verb = BURST_CHECK;
    burst->due_ms = now_ms() + burst->pause_ms;
}

static void on_stopped(struct controller *controller, struct burst *burst, const char *failure)
{
    if (failure) {
        burst->due_ms =
            now_ms() +
            (controller->is_shutting_down ? STOP_AGAIN_MS : STOP_AGAIN_MS << MIN(burst->failed_stops, 8));
        char *why = xasprintf("%s could not be released: %s", burst->order.name, failure);
        source_failed(controller, burst->order.settings.name, why);
        free(why);
        burst->failed_stops++;
    }
    if (failure && !(controller->is_shutting_down && burst->failed_stops >= MOST_STOPS_AT_SHUTDOWN))
        return;
    if (failure && controller->setup.hooks.log)
        controller->setup.hooks.log(controller->setup.context,
                                    source_of(controller, burst->order.settings.name)->trouble, true);
    tickets_remove(controller, burst->order.name);
    store_as(controller, burst, BURST_OVER);
}

/* A stored request that a new controller finds is checked for; if it is not there, it is stopped and started
 * afresh. */
static void on_stored_errand(struct controller *controller, struct burst *burst, enum burst_result result,
                             const char *text)
{
    if (burst->verb == BURST_START && result != BURST_OK)
        fail(controller, burst, text);
    else if (burst->verb == BURST_START || burst->has_had_nodes ||
             (burst->verb == BURST_CHECK && result == BURST_OK))
        on_asked(controller, burst);
    else
        run_errand(controller, burst, burst->verb == BURST_CHECK ? BURST_STOP : BURST_START);
}

void controller_errand_done(struct controller *controller, int64_t token, enum burst_result result,
                            const char *text)
{
    struct burst *burst = bursts_find(controller, token);
    burst->is_busy = false;
    if (burst->state == BURST_STORED) {
        on_stored_errand(controller, burst, result, text);
    } else if (burst->state == BURST_RELEASING && burst->verb == BURST_STOP) {
        on_stopped(controller, burst, result == BURST_OK ? NULL : text);
    } else if (burst->state == BURST_ASKED && result == BURST_GONE && !burst->has_had_nodes) {
        char *why =
            xasprintf("%s ended before any node had joined%s%s", burst->order.name, *text ? ": " : "", text);
        fail(controller, burst, why);
        free(why);
    } else if (burst->state == BURST_ASKED &&
               (result == BURST_GONE || (result == BURST_UNKNOWN && burst->has_had_nodes))) {
        burst_release(controller, burst);
    } else if (burst->state == BURST_ASKED && result == BURST_UNKNOWN &&
               now_ms() - burst->active_ms > BLIND_PATIENCE_MS) {
        fail(controller, burst, "no node joined within an hour");
    } else if (burst->state == BURST_ASKED) {
        burst->pause_ms = MIN(burst->pause_ms * 3 / 2, LONGEST_CHECK_MS);
        burst->due_ms = now_ms() + burst->pause_ms;
    }
    controller_wake(controller);
}

/* Returns how many of its nodes are not lost, and notes whether any has worked since the last time. */
static int take_census(struct controller *controller, struct burst *burst)
{
    int live = 0;
    int64_t activity = 0;
    bool is_working = false;
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next) {
        if (!peer_has_ticket(peer, burst->order.name) || peer->node->state == NODE_LOST)
            continue;
        live++;
        activity += peer->applied + 1;
        is_working |= peer->node->parts != NULL;
    }
    if (is_working || activity != burst->activity)
        burst->active_ms = now_ms();
    burst->activity = activity;
    return live;
}

void bursts_note_node(struct controller *controller, const struct node *node)
{
    for (struct burst *burst = controller->bursts; burst && node->facts.ticket; burst = burst->next) {
        if (strcmp(burst->order.name, node->facts.ticket) != 0)
            continue;
        burst->has_had_nodes = true;
        burst->joined_ms = now_ms();
        idset_add(&burst->joined, node->facts.id);
        if (!source_is_unchanged(controller, burst))
            continue;
        struct burst_source *source = source_of(controller, burst->order.settings.name);
        source_forget(source);
        source->has_sample = true;
        source->sample = node->offered;
        source->lasts_ms = node->facts.ends_ms ? MAX(node->facts.ends_ms - controller->model->now_ms, 1) : 0;
    }
}

/* Idle nodes stay while they are part of what wide work is waiting for, unless their request has lost some:
 * then it is given back, so that max-nodes leaves room for a whole one. */
static bool has_idled(struct controller *controller, const struct burst *burst, int live)
{
    const struct burst_settings *settings =
        settings_find_burst(&controller->settings, burst->order.settings.name);
    settings = settings ? settings : &burst->order.settings;
    if (settings->idle_ms == 0 || now_ms() - burst->active_ms < settings->idle_ms)
        return false;
    /* One that is still queued is withdrawn only if Muster asked for it. */
    if (!settings->is_auto)
        return live > 0;
    return (live > 0 && (uint64_t)live < idset_count(&burst->joined)) ||
           !source_is_unchanged(controller, burst) || !source_is_wanted(controller, settings);
}

/* A lost node stays among the peers, since its provider may yet replace it. A drained one does not. */
static bool is_drained(const struct controller *controller, const struct burst *burst)
{
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer_has_ticket(peer, burst->order.name))
            return false;
    return burst->has_had_nodes;
}

void burst_review(struct controller *controller, struct burst *burst)
{
    int live = take_census(controller, burst);
    if (burst->state == BURST_ASKED && (is_drained(controller, burst) || has_idled(controller, burst, live)))
        burst_release(controller, burst);
    if (burst->is_busy || now_ms() < burst->due_ms || (burst->state != BURST_STORED && live > 0))
        return;
    run_errand(controller, burst, burst->state == BURST_RELEASING ? BURST_STOP : BURST_CHECK);
}

void bursts_destroy(struct controller *controller)
{
    struct burst *burst, *next_burst;
    DL_FOREACH_SAFE (controller->bursts, burst, next_burst)
        destroy(controller, burst);
    struct burst_source *source, *next_source;
    LL_FOREACH_SAFE (controller->sources, source, next_source) {
        free(source->name);
        free(source->trouble);
        free(source);
    }
    event_close(controller->burst_review);
}
