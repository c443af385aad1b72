/* Lets nodes in: new ones, and those that come back to a new controller. */
#include "runtime/controller/joining.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/controller/agents.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/clients.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/resizes.h"
#include "runtime/controller/tickets.h"
#include "runtime/controller/visits.h"

/* Between one of the first nodes and the next. What starts them usually says sooner that it has failed. */
#define PATIENCE_MS 120000

/* The two have each kept their own view across a crash. What the last controller sent may not have arrived,
 * and what it had done with may still be kept. */
static void reconcile_jobs(struct agent_peer *peer, const struct application *application)
{
    for (const struct known_run *run = application->runs; run < application->runs + application->run_count;
         run++) {
        struct charge *charge = charge_find(peer->controller, run->job);
        if (charge && charge->run == run->run)
            visit_of(peer, charge)->is_briefed = true;
        else
            link_send(peer->link, &(struct message){.type = MESSAGE_FORGET, .job = run->job});
    }
}

static void reconcile_attempts(struct agent_peer *peer, const struct idset *serials)
{
    struct controller *controller = peer->controller;
    for (int64_t serial = IDSET_NONE; (serial = idset_next(serials, serial)) != IDSET_NONE;) {
        const struct attempt *attempt = model_attempt(controller->model, serial);
        if (attempt ? attempt_part(attempt, peer->node) < 0 : !model_follower(controller->model, serial))
            link_send(peer->link, &(struct message){.type = MESSAGE_RETIRE, .serial = serial});
    }
    for (const struct part *part = peer->node->parts; part; part = part->next) {
        const struct attempt *attempt = part->attempt;
        if (!idset_contains(serials, attempt->serial))
            orders_send_start(controller, attempt, peer);
        else if (controller->has_resized)
            resizes_refit(controller, attempt, peer);
        if (attempt->kill_signal)
            link_send(peer->link, &(struct message){.type = MESSAGE_KILL,
                                                    .serial = attempt->serial,
                                                    .code = attempt->kill_signal});
    }
}

static void let_in(struct client *client, struct agent_peer *peer, const struct application *application)
{
    struct controller *controller = peer->controller;
    agents_listen(peer, client_dissolve(client));
    if (controller->setup.hooks.enlist)
        controller->setup.hooks.enlist(controller->setup.context, peer->link, peer->node->facts.group);
    peer_welcome(peer, false);
    reconcile_jobs(peer, application);
    reconcile_attempts(peer, &application->serials);
    orders_recall_followers(controller);
    queue_send(&peer->unsent, peer->link);
    /* Its reports so far are safe once the next commit is. */
    peer->marked = -1;
    commit_then(controller, (struct sequel){SEQUEL_REPORTS, peer->incarnation});
    model_reach(controller->model, peer->node, true);
    controller_wake(controller);
}

static void admit(struct client *client, struct application *application)
{
    struct controller *controller = client->controller;
    struct node_facts *facts = &application->facts;
    bool was_ready = controller->is_ready;
    facts->id = facts->id == ANY_NODE_ID ? controller->next_node_id : facts->id;
    facts->ends_ms = facts->ends_ms > 0 ? now_ms() + controller->clock_offset + facts->ends_ms : 0;
    /* So that how long it lasts can be told from the journal too. */
    if (facts->ends_ms)
        controller_tick(controller);
    struct message entry = {.type = ENTRY_NODE, .value = application->offset, .number = calendar_ms()};
    struct wire wire = wire_writer(&entry.tail);
    node_facts_transfer(&wire, facts);
    enact(controller, &entry);
    buffer_clear(&entry.tail);
    let_in(client, peer_find(controller, facts->id), application);
    if (!was_ready)
        joining_await_first_nodes(controller);
    if (!was_ready && controller->is_ready)
        clients_take_up_deferred(controller);
}

static bool is_surely_gone(const struct agent_peer *holder, const struct application *application)
{
    return holder->incarnation >> REJOIN_BITS == application->facts.incarnation >> REJOIN_BITS ||
           (application->succeeds && strcmp(holder->node->facts.host, application->facts.host) == 0);
}

static void challenge(struct client *client, struct agent_peer *holder, struct message *join)
{
    client->deferred = *join;
    join->tail = (struct buffer){0};
    client->rival = holder;
    if (!holder->rivals)
        peer_send(holder, &(struct message){.type = MESSAGE_PING});
    DL_APPEND2(holder->rivals, client, rival_prev, rival_next);
}

/* The live node that has its id, or else one of another group at its offset: of two groups that race for an
 * offset, one gets all of it. */
static struct agent_peer *find_holder(const struct controller *controller,
                                      const struct application *application)
{
    struct agent_peer *peer = peer_find(controller, application->facts.id);
    if (peer && peer->node->state != NODE_LOST)
        return peer;
    for (peer = controller->peers; peer && application->offset >= 0; peer = peer->hh.next)
        if (peer->offset == application->offset && peer->node->state != NODE_LOST &&
            strcmp(peer->node->facts.group, application->facts.group) != 0)
            return peer;
    return NULL;
}

/* What a ticket's holder says of its own standing counts for nothing. */
static int vouch(const struct client *client, struct application *application, struct error *error)
{
    const struct controller *controller = client->controller;
    struct node_facts *facts = &application->facts;
    free(facts->ticket);
    facts->ticket = client->ticket ? xstrdup(client->ticket) : NULL;
    if (!client->ticket)
        return 0;
    const struct agent_peer *known = peer_by_incarnation(controller, facts->incarnation);
    if (known && !peer_has_ticket(known, client->ticket))
        return error_set(error, "that node joined with another ticket");
    if (tickets_check(controller, client->ticket, known, error) < 0)
        return -1;
    free(facts->group);
    facts->group = xstrdup(tickets_find(controller, client->ticket)->group);
    application->succeeds = false;
    return 0;
}

static void consider(struct client *client, struct message *join, struct application *application)
{
    struct controller *controller = client->controller;
    struct agent_peer *known = peer_by_incarnation(controller, application->facts.incarnation);
    if (known && known->node->state != NODE_LOST && !controller->has_ended) {
        let_in(client, known, application);
        return;
    }
    if (known || application->is_member || controller->has_ended) {
        bool is_wanted =
            !controller->has_ended && !idset_contains(&controller->dismissed, application->facts.id);
        link_send(client->link,
                  &(struct message){.type = MESSAGE_LEAVE, .code = SIGKILL, .value = is_wanted});
        client_drop(client);
        return;
    }
    struct agent_peer *holder = peer_find(controller, application->facts.id);
    if (holder && is_surely_gone(holder, application))
        peer_lose(holder, SIGKILL);

    holder = find_holder(controller, application);
    if (holder)
        challenge(client, holder, join);
    else
        admit(client, application);
}

static void turn_away_unfit(struct client *client, const struct application *application)
{
    struct controller *controller = client->controller;
    struct strings reasons = {0};
    strings_printf(&reasons, "on %s, %s", application->facts.host, application->unfitness);
    link_send(client->link, &(struct message){.type = MESSAGE_LEAVE, .code = SIGKILL});
    client_drop(client);
    joining_fail(controller, &reasons);
    strings_clear(&reasons);
}

void joining_consider(struct client *client, struct message *join)
{
    struct application application = {0};
    struct wire wire = message_reader(join);
    application_transfer(&wire, &application);
    struct error error = {"the node's description arrived damaged"};
    if (wire_finish(&wire) && application.unfitness && !client->ticket) {
        turn_away_unfit(client, &application);
    } else if (wire_finish(&wire) && application.facts.id >= ANY_NODE_ID &&
               vouch(client, &application, &error) == 0) {
        consider(client, join, &application);
    } else {
        send_refusal_text(client->link, "%s", error.text);
        client_drop(client);
    }
    application_clear(&application);
}

static void on_rival_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    clients_take_up_deferred(context);
}

/* Rivals that may now have the id are taken up from the loop, since that replaces `peer`. */
void joining_review_rivals(struct agent_peer *peer, bool has_answered)
{
    struct controller *controller = peer->controller;
    if (peer->rivals && !has_answered)
        event_base_once(controller->base, -1, EV_TIMEOUT, on_rival_due, controller, NULL);
    struct client *client, *next;
    DL_FOREACH_SAFE2 (peer->rivals, client, next, rival_next) {
        DL_DELETE2(peer->rivals, client, rival_prev, rival_next);
        client->rival = NULL;
        if (!has_answered)
            continue;
        const struct node_facts *facts = &peer->node->facts;
        send_refusal_text(
            client->link,
            "node %" PRId64
            " is taken, by process %d on %s in the group \"%s\": the next free offset is %" PRId64,
            peer->id, facts->pid, facts->host, facts->group, controller->next_node_id);
        client_drop(client);
    }
}

void joining_fail(struct controller *controller, const struct strings *reasons)
{
    if (controller->is_ready || controller->launch_failure.count > 0)
        return;
    strings_extend(&controller->launch_failure, reasons->items);
    clients_take_up_deferred(controller);
}

static void on_patience_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    struct idset missing = {0};
    for (int64_t id = 0; id < controller->setup.first_nodes; id++)
        if (!peer_find(controller, id))
            idset_add(&missing, id);
    char *ids = idset_brief(&missing, 60);
    struct strings reasons = {0};
    strings_printf(&reasons, "these nodes have not joined after %d s: %s", PATIENCE_MS / 1000, ids);
    joining_fail(controller, &reasons);
    strings_clear(&reasons);
    free(ids);
    idset_clear(&missing);
}

void joining_await_first_nodes(struct controller *controller)
{
    if (controller->is_ready)
        return;
    if (!controller->patience)
        controller->patience = must(evtimer_new(controller->base, on_patience_over, controller));
    timer_set(controller->patience, PATIENCE_MS);
}
