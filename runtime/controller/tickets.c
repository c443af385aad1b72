/* The tickets that an instance has issued. */
#include "runtime/controller/tickets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/base/units.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"

#define MOST_TICKETS 10000
/* So that its holder hears why it is refused. */
#define REMEMBERED_SECONDS (7 * 24 * 3600)

const struct ticket *tickets_find(const struct controller *controller, const char *name)
{
    for (size_t i = 0; i < controller->ticket_count; i++)
        if (strcmp(controller->tickets[i].name, name) == 0)
            return &controller->tickets[i];
    return NULL;
}

/* Nodes that have joined need the key again after a crash, so it is joining that an old ticket cannot do. */
const char *controller_ticket_key(const struct controller *controller, const char *name)
{
    const struct ticket *ticket = tickets_find(controller, name);
    return ticket ? ticket->key : NULL;
}

int tickets_check(const struct controller *controller, const char *name, bool has_joined, struct error *error)
{
    const struct ticket *ticket = tickets_find(controller, name);
    if (!ticket || (ticket->is_revoked && !has_joined))
        return error_set(error, "the ticket %s has been revoked", name);
    int64_t overdue = ticket->expires ? time(NULL) - ticket->expires : -1;
    if (overdue >= 0 && !has_joined)
        return error_set(error, "the ticket %s expired %s ago: \"muster ticket\" prints a new one", name,
                         duration_format(overdue * 1000).text);
    return 0;
}

/* One with no key is removed. */
bool tickets_apply(struct controller *controller, const struct message *entry)
{
    struct ticket ticket = {0};
    struct wire wire = message_reader(entry);
    ticket_transfer(&wire, &ticket);
    bool is_whole = wire_finish(&wire);
    struct ticket *old = is_whole ? (struct ticket *)tickets_find(controller, ticket.name) : NULL;
    if (old) {
        ticket_clear(old);
        *old = controller->tickets[--controller->ticket_count];
    }
    if (is_whole && ticket.key)
        *ARRAY_PUSH(controller->tickets, controller->ticket_count) = ticket;
    else
        ticket_clear(&ticket);
    return is_whole;
}

static void store_ticket(struct controller *controller, struct ticket ticket)
{
    struct message entry = {.type = ENTRY_TICKET};
    struct wire wire = wire_writer(&entry.tail);
    ticket_transfer(&wire, &ticket);
    enact(controller, &entry);
    buffer_clear(&entry.tail);
}

void tickets_issue(struct controller *controller, char *name, char *group, int64_t expires)
{
    char *key = xasprintf("%s%s", token_create().text, token_create().text);
    store_ticket(controller, (struct ticket){name, group, key, expires});
    free(key);
}

void tickets_remove(struct controller *controller, const char *name)
{
    const struct ticket *ticket = tickets_find(controller, name);
    if (ticket)
        store_ticket(controller, (struct ticket){ticket->name, ticket->group});
}

bool peer_has_ticket(const struct agent_peer *peer, const char *name)
{
    return peer->node->facts.ticket && strcmp(peer->node->facts.ticket, name) == 0;
}

void tickets_revoke(struct controller *controller, const char *name)
{
    struct ticket revoked = *tickets_find(controller, name);
    revoked.is_revoked = true;
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer_has_ticket(peer, name))
            peer_drain(peer);
    store_ticket(controller, revoked);
}

static void forget_old(struct controller *controller)
{
    for (size_t i = controller->ticket_count; i-- > 0;) {
        const struct ticket *ticket = &controller->tickets[i];
        bool is_needed = !ticket->expires || time(NULL) - ticket->expires < REMEMBERED_SECONDS;
        for (const struct agent_peer *peer = controller->peers; peer && !is_needed; peer = peer->hh.next)
            is_needed = peer_has_ticket(peer, ticket->name);
        if (!is_needed)
            tickets_remove(controller, ticket->name);
    }
}

int tickets_check_usable(const struct controller *controller, struct error *error)
{
    if (controller->settings.auth == AUTH_MUNGE)
        return error_set(error, "the instance was started with \"auth: munge\", so it takes no tickets");
    if (!controller->setup.addresses || controller->setup.addresses->count == 0)
        return error_set(error, "the instance listens nowhere: start it with --listen");
    return controller->ticket_count < MOST_TICKETS
               ? 0
               : error_set(error, "the instance has the limit of %d tickets: use one for many machines",
                           MOST_TICKETS);
}

/* The name comes from the request's token, so a request that is sent again gets the same ticket. */
static int issue(struct controller *controller, struct message *request, struct strings *answer,
                 struct error *error)
{
    char *group = request->tail.data;
    forget_old(controller);
    if (group_check(buffer_text(&request->tail), error) < 0 || tickets_check_usable(controller, error) < 0)
        return -1;
    char *name = xasprintf("%010" PRIx64, (uint64_t)request->serial >> 22);
    if (!tickets_find(controller, name))
        tickets_issue(controller, name, group, time(NULL) + (request->number + 999) / 1000);
    strings_adopt(answer, name);
    strings_adopt(answer, ticket_format(tickets_find(controller, name), controller->setup.addresses));
    return 0;
}

static void list(const struct controller *controller, struct buffer *out)
{
    struct wire wire = wire_writer(out);
    for (size_t i = 0; i < controller->ticket_count; i++) {
        struct ticket keyless = controller->tickets[i];
        keyless.key = NULL;
        ticket_transfer(&wire, &keyless);
    }
}

void tickets_serve(struct client *client, struct message *request)
{
    struct controller *controller = client->controller;
    const char *text = buffer_text(&request->tail);
    struct strings lines = {0};
    struct error error;
    int result = 0;
    if (request->code == TICKET_ISSUE)
        result = issue(controller, request, &lines, &error);
    else if (request->code == TICKET_REVOKE && !tickets_find(controller, text))
        result = error_set(&error, "there is no ticket \"%s\": \"muster ticket --list\" names them", text);
    else if (request->code == TICKET_REVOKE)
        tickets_revoke(controller, text);
    struct message answer = {.type = MESSAGE_TICKET, .number = (int64_t)controller->ticket_count};
    if (request->code == TICKET_LIST)
        list(controller, &answer.tail);
    else
        answer = strings_message(MESSAGE_TICKET, &lines);
    if (result < 0)
        send_refusal_text(client->link, "%s", error.text);
    else
        commit_and_answer(client, &answer);
    buffer_clear(&answer.tail);
    strings_clear(&lines);
}

void tickets_transfer(struct wire *wire, struct controller *controller)
{
    WIRE_ARRAY(wire, controller->tickets, controller->ticket_count);
    for (size_t i = 0; i < controller->ticket_count; i++)
        ticket_transfer(wire, &controller->tickets[i]);
}

void tickets_destroy(struct controller *controller)
{
    for (size_t i = 0; i < controller->ticket_count; i++)
        ticket_clear(&controller->tickets[i]);
    free(controller->tickets);
}
