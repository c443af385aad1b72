/* Nodes come, and are lost or leave. */
#include "runtime/controller/nodes.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/controller/agents.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/chronicle.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/joining.h"
#include "runtime/controller/polls.h"
#include "runtime/controller/recovery.h"
#include "runtime/controller/visits.h"
#include "runtime/link/roster.h"

/* When an allocation ends, the controller's own signal follows a node's within this. */
#define TERMINATION_MS 250
#define HURRY_MS 2000

struct agent_peer *peer_find(const struct controller *controller, int64_t id)
{
    struct agent_peer *peer;
    HASH_FIND(hh, controller->peers, &id, sizeof id, peer);
    return peer;
}

struct agent_peer *peer_by_incarnation(const struct controller *controller, int64_t incarnation)
{
    struct agent_peer *peer;
    HASH_FIND(by_incarnation, controller->incarnations, &incarnation, sizeof incarnation, peer);
    return peer;
}

static void node_event(const struct agent_peer *peer, enum event_kind kind)
{
    enact(peer->controller, &(struct message){.type = ENTRY_NODE_EVENT, .node = peer->id, .code = (int)kind});
}

/* Then the allocation has ended, though the controller is outside it. */
static bool all_are_terminated(const struct controller *controller)
{
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (!peer->is_terminated && peer->node->state != NODE_LOST)
            return false;
    return !controller->setup.may_grow;
}

/* A cancelled job may still have steps that always run. */
static void keep_until_the_end(struct agent_peer *peer)
{
    peer_welcome(peer, true);
    model_reach(peer->controller->model, peer->node, peer->link != NULL);
    controller_wake(peer->controller);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct agent_peer *peer = context;
    if (peer->node->state != NODE_LOST && !peer->controller->shutdown_signal &&
        all_are_terminated(peer->controller))
        controller_shut_down(peer->controller, SIGTERM);
    if (peer->node->state == NODE_LOST)
        node_event(peer, EVENT_NODE_CLEARED);
    else if (peer->is_terminated && peer->controller->shutdown_signal)
        keep_until_the_end(peer);
    else if (peer->is_terminated || peer->node->parts)
        peer_lose(peer, peer->is_terminated ? SIGTERM : SIGKILL);
}

struct agent_peer *peer_create(struct controller *controller, struct node *node)
{
    struct agent_peer *peer = xcalloc(1, sizeof *peer);
    *peer = (struct agent_peer){controller, node, node->id, node->facts.incarnation, .offset = -1};
    node->is_detained = true;
    peer->timer = must(evtimer_new(controller->base, on_timer, peer));
    HASH_ADD(hh, controller->peers, id, sizeof peer->id, peer);
    HASH_ADD(by_incarnation, controller->incarnations, incarnation, sizeof peer->incarnation, peer);
    return peer;
}

static void cut_off(struct agent_peer *peer)
{
    link_destroy(peer->link);
    peer->link = NULL;
    queue_clear(&peer->unsent);
    polls_pass_over(peer);
    while (peer->visits)
        visit_destroy(peer->visits);
}

void peer_destroy(struct agent_peer *peer)
{
    cut_off(peer);
    HASH_DELETE(hh, peer->controller->peers, peer);
    HASH_DELETE(by_incarnation, peer->controller->incarnations, peer);
    event_free(peer->timer);
    free(peer);
}

void peer_send(struct agent_peer *peer, struct message *message)
{
    if (peer->link)
        link_send(peer->link, message);
    else if (peer->is_absent)
        queue_add(&peer->unsent, message);
    buffer_clear(&message->tail);
}

void peer_welcome(struct agent_peer *peer, bool answers_termination)
{
    struct message welcome = {.type = MESSAGE_WELCOME, .node = peer->id, .code = answers_termination};
    struct wire wire = wire_writer(&welcome.tail);
    timing_transfer(&wire, &peer->controller->settings.timing);
    peer_send(peer, &welcome);
}

/* By then a node that is only cut off has killed its tasks. */
void peer_await_clearing(struct agent_peer *peer)
{
    const struct timing *timing = &peer->controller->settings.timing;
    if (!peer->node->is_cleared)
        timer_set(peer->timer, timing->controller_timeout_ms);
}

void peer_lose(struct agent_peer *peer, int signal)
{
    struct controller *controller = peer->controller;
    if (peer->node->state == NODE_LOST || controller->has_ended)
        return;
    /* On one machine, a dead agent means that Muster was killed, which is no failure of the work. */
    if (controller->setup.first_nodes == 1 && !controller->setup.may_grow && !peer->node->facts.address)
        controller_shut_down(controller, SIGKILL);
    char *notice = xasprintf("node %" PRId64 " (%s) was lost", peer->id, peer->node->facts.host);
    for (const struct visit *visit = peer->visits; visit; visit = visit->hh.next)
        if (!visit->charge->is_direct && visit->charge->job)
            charge_tell(visit->charge, notice);
    if (controller->setup.hooks.log)
        controller->setup.hooks.log(controller->setup.context, notice, false);
    free(notice);
    controller_tick(controller);
    bool was_draining = peer->node->state == NODE_DRAINING;
    node_event(peer, EVENT_NODE_LOST);
    if (was_draining)
        peer_drain(peer);
    peer_send(peer, &(struct message){.type = MESSAGE_LEAVE, .code = signal, .value = true});
    cut_off(peer);
    peer_await_clearing(peer);
    recovery_node_is_back(peer);
    joining_review_rivals(peer, false);
}

/* A drained node may have the only copy of its last output that would outlast a crash, so it stays until all
 * that it has said is on disk. */
void nodes_prepare_dismissals(struct controller *controller)
{
    for (const struct node *node = controller->model->to_dismiss; node; node = node->next) {
        struct agent_peer *peer = peer_find(controller, node->id);
        if (peer->is_absent || peer->is_leaving)
            continue;
        peer->is_leaving = true;
        commit_then(controller, (struct sequel){SEQUEL_LEAVE, peer->incarnation});
        commit_now(controller);
    }
}

void peer_dismiss(struct agent_peer *peer)
{
    idset_add(&peer->controller->dismissed, peer->id);
    peer_send(peer, &(struct message){.type = MESSAGE_LEAVE, .code = SIGKILL});
    chronicle_departure(peer, false);
    recovery_node_is_back(peer);
    joining_review_rivals(peer, false);
    peer_destroy(peer);
}

void peer_terminated(struct agent_peer *peer)
{
    model_reach(peer->controller->model, peer->node, false);
    peer->is_terminated = true;
    timer_set(peer->timer, peer->controller->shutdown_signal ? 0 : TERMINATION_MS);
}

void peer_drain(const struct agent_peer *peer)
{
    if (peer->node->state != NODE_DRAINING)
        node_event(peer, EVENT_NODE_DRAIN);
}

/* A private instance's nodes have nothing else to do. */
void nodes_hurry(const struct controller *controller)
{
    for (struct agent_peer *peer = controller->peers; peer && !controller->setup.copies_journal;
         peer = peer->hh.next)
        if (peer->node->parts && peer->node->facts.address && !evtimer_pending(peer->timer, NULL))
            timer_set(peer->timer, HURRY_MS);
}

void nodes_farewell(struct controller *controller, int64_t incarnation)
{
    for (struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next) {
        if (peer->incarnation >> REJOIN_BITS != incarnation >> REJOIN_BITS ||
            peer->incarnation > incarnation || peer->node->is_cleared)
            continue;
        peer_lose(peer, SIGKILL);
        node_event(peer, EVENT_NODE_CLEARED);
    }
}

static struct agent_peer *add_node(struct controller *controller, struct node_facts *facts, int64_t joined_ms)
{
    struct agent_peer *earlier = peer_find(controller, facts->id);
    if (earlier)
        peer_destroy(earlier);
    else if (!controller->is_ready && facts->id < controller->setup.first_nodes)
        controller->is_ready = --controller->first_nodes_missing == 0;
    idset_remove(&controller->dismissed, facts->id);
    if (facts->id < INT64_MAX)
        controller->next_node_id = MAX(controller->next_node_id, facts->id + 1);
    struct agent_peer *peer = peer_create(controller, model_add_node(controller->model, facts));
    peer->joined_ms = joined_ms;
    chronicle_arrival(peer);
    return peer;
}

void controller_add_node(struct controller *controller, struct link *link, struct node_facts *facts)
{
    struct agent_peer *peer = add_node(controller, facts, calendar_ms());
    agents_listen(peer, link);
    peer_welcome(peer, false);
}

bool nodes_apply(struct controller *controller, const struct message *entry)
{
    if (entry->type == ENTRY_NODE_EVENT) {
        struct node *node = model_node(controller->model, entry->node);
        if (node && entry->code == EVENT_NODE_LOST)
            chronicle_departure(peer_find(controller, entry->node), true);
        model_apply(controller->model,
                    &(struct model_event){.kind = (enum event_kind)entry->code, .node = node});
        return node;
    }
    struct node_facts facts = {0};
    struct wire wire = message_reader(entry);
    node_facts_transfer(&wire, &facts);
    if (wire_finish(&wire)) {
        struct agent_peer *peer = add_node(controller, &facts, entry->number);
        peer->offset = entry->value;
        bursts_note_node(controller, peer->node);
    }
    node_facts_clear(&facts);
    return wire_finish(&wire);
}

static int by_id(const void *left, const void *right)
{
    int64_t a = ((const struct roster_entry *)left)->facts.id;
    int64_t b = ((const struct roster_entry *)right)->facts.id;
    return (a > b) - (a < b);
}

static int64_t parent_of(const struct agent_peer *peer)
{
    const struct controller_setup *setup = &peer->controller->setup;
    struct link *parent =
        peer->link && setup->hooks.parent ? setup->hooks.parent(setup->context, peer->link) : NULL;
    return parent ? ((const struct agent_peer *)link_context(parent))->id : NO_PARENT;
}

void nodes_send_roster(struct client *client)
{
    const struct controller *controller = client->controller;
    const struct strings *addresses = controller->setup.addresses;
    struct roster roster = {.pid = getpid(),
                            .address = addresses && addresses->count ? addresses->items[0] : NULL};
    bursts_explain(controller, &roster.notes);
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next) {
        const struct node *node = peer->node;
        *ARRAY_PUSH(roster.nodes, roster.node_count) =
            (struct roster_entry){node->facts, node->state, parent_of(peer), node->offered, node->free};
    }
    if (roster.node_count > 1)
        qsort(roster.nodes, roster.node_count, sizeof *roster.nodes, by_id);
    struct message answer = {.type = MESSAGE_NODES};
    struct wire wire = wire_writer(&answer.tail);
    roster_transfer(&wire, &roster);
    link_send(client->link, &answer);
    free(roster.nodes);
    strings_clear(&roster.notes);
}
