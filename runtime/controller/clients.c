/* The controller's side of its links to commands. */
#include "runtime/controller/clients.h"

#include <signal.h>
#include <stdlib.h>

#include "runtime/controller/charges.h"
#include "runtime/controller/joining.h"
#include "runtime/controller/meetings.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/requests.h"
#include "runtime/controller/resizes.h"

/* How long a command has to take its last answer. */
#define LAST_ANSWER_MS 2000

struct client *client_find(const struct controller *controller, int64_t number)
{
    struct client *client;
    HASH_FIND(hh, controller->clients, &number, sizeof number, client);
    return client;
}

struct link *client_dissolve(struct client *client)
{
    struct link *link = client->link;
    if (client->charge)
        client->charge->submitter = NULL;
    if (client->attendee)
        meetings_leave(client->attendee);
    if (client->rival)
        DL_DELETE2(client->rival->rivals, client, rival_prev, rival_next);
    HASH_DEL(client->controller->clients, client);
    buffer_clear(&client->deferred.tail);
    free(client->ticket);
    free(client);
    return link;
}

void client_drop(struct client *client)
{
    link_destroy(client_dissolve(client));
}

static void on_closed(void *context)
{
    struct client *client = context;
    struct charge *charge = client->charge;
    resizes_forget_client(client);
    client_drop(client);
    if (charge && charge->phase >= PHASE_RUNNING && !charge->is_released)
        charge_enact(charge, ENTRY_RELEASE, 0);
    else if (charge && charge->is_attached)
        charge_stop(charge, SIGKILL);
    if (charge)
        charge_review(charge);
}

static void refuse_unstarted(const struct client *client, int signal)
{
    struct strings reasons = {0};
    strings_add(&reasons, "stopped before the nodes had joined");
    struct message refusal = strings_message(MESSAGE_REFUSED, &reasons);
    refusal.code = signal ? 128 + signal : 0;
    link_send(client->link, &refusal);
    strings_clear(&reasons);
}

static void serve_or_defer(struct client *client, struct message *request)
{
    struct controller *controller = client->controller;
    if (controller->is_ready || (request->type != MESSAGE_SUBMIT && request->type != MESSAGE_NODES)) {
        request_serve(client, request);
    } else if (controller->launch_failure.count > 0) {
        send_refusal(client->link, &controller->launch_failure);
    } else if (controller->is_shutting_down) {
        refuse_unstarted(client, controller->shutdown_signal);
    } else {
        buffer_clear(&client->deferred.tail);
        client->deferred = *request;
        request->tail = (struct buffer){0};
    }
}

static void on_message(void *context, struct message *message)
{
    struct client *client = context;
    /* A node that waits for its id has nothing to catch up on. */
    if (client->deferred.type == MESSAGE_JOIN)
        return;
    if (!client->is_greeted && message->type == MESSAGE_JOIN) {
        joining_consider(client, message);
    } else if (!client->is_greeted && message->type == MESSAGE_FAREWELL) {
        nodes_farewell(client->controller, message->node);
        client_drop(client);
    } else if (client->is_greeted && (client->attendee || message->type == MESSAGE_MEET)) {
        meetings_serve(client, message);
    } else if (client->ticket && message->type != MESSAGE_HELLO) {
        send_refusal_text(client->link, "a ticket lets machines join, and nothing else");
        client_drop(client);
    } else if (!client->is_greeted) {
        client->is_greeted = check_hello(client->link, message);
        if (!client->is_greeted)
            client_drop(client);
    } else if (message->type == MESSAGE_STOP && client->deferred.type) {
        client->deferred.type = 0;
        refuse_unstarted(client, message->code);
    } else {
        serve_or_defer(client, message);
    }
}

void clients_take_up_deferred(struct controller *controller)
{
    struct client *client, *next;
    HASH_ITER (hh, controller->clients, client, next) {
        struct message request = client->deferred;
        if (!request.type || client->rival)
            continue;
        client->deferred = (struct message){0};
        on_message(client, &request);
        buffer_clear(&request.tail);
    }
}

void controller_accept(struct controller *controller, struct link *link, const char *ticket)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct client *client = xcalloc(1, sizeof *client);
    *client = (struct client){controller, link, ++controller->last_client, ticket ? xstrdup(ticket) : NULL};
    HASH_ADD(hh, controller->clients, number, sizeof client->number, client);
    link_listen(link, &handler, client);
}

void clients_destroy(struct controller *controller)
{
    struct client *client, *next;
    HASH_ITER (hh, controller->clients, client, next) {
        link_flush(client->link, LAST_ANSWER_MS);
        client_drop(client);
    }
}
