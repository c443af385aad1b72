/* Shows and changes a live instance's settings. */
#include "runtime/controller/configure.h"

#include <stdlib.h>

#include "runtime/controller/clients.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/polls.h"

struct change {
    int64_t client;
    struct message request;
};

static void conclude(struct client *client, const struct message *request)
{
    struct controller *controller = client->controller;
    struct message answer = {.type = MESSAGE_SETTINGS,
                             .code =
                                 request->tail.length > 0 && request->number == controller->settings_version};
    if (answer.code)
        enact(controller, &(struct message){.type = ENTRY_SETTINGS, .tail = request->tail});
    answer.number = controller->settings_version;
    struct wire wire = wire_writer(&answer.tail);
    settings_transfer(&wire, &controller->settings);
    if (answer.code && !controller->stall)
        commit_and_answer(client, &answer);
    else
        link_send(client->link, &answer);
}

static void on_probed(struct controller *controller, void *context, const char *failure, bool is_whole)
{
    (void)is_whole;
    struct change *change = context;
    struct client *client = controller ? client_find(controller, change->client) : NULL;
    if (client && failure)
        send_refusal_text(client->link, "%s", failure);
    else if (client)
        conclude(client, &change->request);
    buffer_clear(&change->request.tail);
    free(change);
}

/* A gatherer is chosen only if every node can use it. */
void configure_serve(struct client *client, struct message *request)
{
    static const struct poll_handler handler = {NULL, on_probed};
    struct controller *controller = client->controller;
    struct settings wanted = {0};
    struct wire wire = message_reader(request);
    settings_transfer(&wire, &wanted);
    enum gatherer gatherer = wanted.timing.gatherer;
    settings_clear(&wanted);
    if (gatherer == GATHERER_AUTO || gatherer == controller->settings.timing.gatherer) {
        conclude(client, request);
        return;
    }
    struct change *change = xcalloc(1, sizeof *change);
    *change = (struct change){client->number, *request};
    request->tail = (struct buffer){0};
    struct idset ids = {0};
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        idset_add(&ids, peer->id);
    poll_start(controller, &ids, &(struct message){.code = QUESTION_GATHERER, .value = gatherer},
               controller->settings.timing.node_timeout_ms, &handler, change);
    idset_clear(&ids);
}
