#include "runtime/wireup/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/link/link.h"
#include "runtime/wireup/courier.h"
#include "runtime/wireup/directory.h"
#include "runtime/wireup/fetches.h"
#include "runtime/wireup/loopback.h"
#include "runtime/wireup/pmi_server.h"
#include "runtime/wireup/relay.h"

struct host {
    struct world *world;
    struct link *link;
    bool described;
    int unready; /* worlds that the server has yet to register; clients wait while there are any */
    int port;
    int *waiting;
    size_t waiting_count;
    struct relay *relays;
};

static void connect_client(struct host *host, int client)
{
    int server = loopback_connect(host->port);
    if (server >= 0) {
        relay_start(&host->relays, host->world->wireup->base, client, server);
        return;
    }
    world_break(host->world, "cannot connect a task to muster-pmix: %s", strerror(errno));
    close(client);
}

static void on_ready(struct host *host, int port)
{
    host->port = port;
    if (--host->unready > 0)
        return;
    for (size_t i = 0; i < host->waiting_count; i++)
        connect_client(host, host->waiting[i]);
    host->waiting_count = 0;
}

static void on_fence_done(struct world *world, const char *data, size_t length)
{
    struct message message = {.type = SERVER_FENCE_DONE, .serial = world->first_task};
    buffer_append(&message.tail, data, length);
    link_send(world->first->host->link, &message);
}

/* `parent` is NULL unless one of its ranks has just spawned `world`. */
static void add_world(struct host *host, struct world *world, const struct world *parent, int parent_rank)
{
    struct hosted_world hosted = {.name = world->name,
                                  .folder = world->files,
                                  .node = world->node,
                                  .home = world->first->node,
                                  .home_name = world->node_name,
                                  .layout = *world->layout,
                                  .universe_size = world_universe_size(world),
                                  .first_task = world->first_task,
                                  .first_node_rank = world->first_node_rank,
                                  .parent = parent ? parent->name : NULL,
                                  .parent_rank = parent_rank};
    struct message message = {.type = SERVER_ADD_WORLD, .serial = world->first_task};
    struct wire wire = wire_writer(&message.tail);
    hosted_world_transfer(&wire, &hosted);
    link_send(host->link, &message);
    world->hosted = true;
    host->unready++;
}

/* The server finds every other node through the first world, so that one comes before any other. */
static void introduce(struct host *host, struct world *world)
{
    if (!host->world->hosted)
        add_world(host, host->world, NULL, 0);
    if (!world->hosted)
        add_world(host, world, NULL, 0);
}

static void answer(const struct name_asker *asker, enum name_result result, struct strings *texts)
{
    const struct host *host = asker->context;
    struct message message = {.type = SERVER_ANSWER, .value = asker->ticket, .code = (int)result};
    struct wire wire = wire_writer(&message.tail);
    wire_strings(&wire, texts);
    link_send(host->link, &message);
}

/* This and the next four return whether the message made sense. */
static bool serve_names(struct host *host, const struct message *message)
{
    struct name_request request = {0};
    struct wire wire = message_reader(message);
    name_request_transfer(&wire, &request);
    bool is_whole = wire_finish(&wire);
    if (is_whole)
        directory_ask(host->world, (enum name_operation)message->code, &request,
                      (struct name_asker){.answer = answer, .context = host, .ticket = message->value});
    name_request_clear(&request);
    return is_whole;
}

static bool serve_spawn(struct host *host, struct world *world, const struct message *message)
{
    struct spawn_request request = {0};
    struct wire wire = message_reader(message);
    spawn_request_transfer(&wire, &request);
    struct world *spawned = wire_finish(&wire) ? world_spawn(world, message->rank, &request) : NULL;
    spawn_request_clear(&request);
    struct strings name = {0};
    if (spawned) {
        add_world(host, spawned, world, message->rank);
        strings_add(&name, spawned->name);
    }
    answer(&(struct name_asker){.context = host, .ticket = message->value}, NAME_OK, &name);
    strings_clear(&name);
    return wire_finish(&wire);
}

static bool serve_resize(const struct world *world, const struct message *message)
{
    struct size_request request = {0};
    struct wire wire = message_reader(message);
    size_request_transfer(&wire, &request);
    if (wire_finish(&wire))
        world->wireup->handler->resize(world->context, world->first_task + message->rank, &request,
                                       message->value);
    resize_clear(&request.resize);
    return wire_finish(&wire);
}

static bool pass_on(const struct host *host, enum courier_message type, const struct message *message)
{
    if (!world_has_node(host->world, message->node))
        return false;
    struct message passed = *message;
    passed.type = (int)type;
    courier_send(host->world, (int)message->node, &passed);
    return true;
}

static bool serve_world(struct host *host, struct world *world, const struct message *message)
{
    const struct world_handler *handler = world->wireup->handler;
    if (message->type == SERVER_MEET || message->type == SERVER_FETCH)
        return pass_on(host, message->type == SERVER_MEET ? COURIER_MEET : COURIER_FETCH, message);
    if (message->type != SERVER_FENCE && !world_has_local_rank(world, message->rank))
        return false;
    if (message->type == SERVER_FENCE)
        world_fence(world, &message->tail, on_fence_done);
    else if (message->type == SERVER_JOINED)
        handler->joined(world->context, world->first_task + message->rank);
    else if (message->type == SERVER_FINALIZED)
        handler->finalized(world->context, world->first_task + message->rank);
    else if (message->type == SERVER_ABORTED)
        handler->aborted(world->context, world->first_task + message->rank, message->code);
    else if (message->type == SERVER_SPAWN)
        return serve_spawn(host, world, message);
    else if (message->type == SERVER_RESIZE)
        return serve_resize(world, message);
    else if (message->type == SERVER_NAMES)
        return serve_names(host, message);
    else
        return false;
    return true;
}

static void on_message(void *context, struct message *message)
{
    struct host *host = context;
    struct world *world = host->world;
    switch (message->type) {
    case SERVER_DESCRIBED:
        host->described = true;
        for (; world; world = world->next)
            if (world->pmi)
                pmi_server_topology_ready(world->pmi);
        break;
    case SERVER_FAILED:
        world_break(world, "muster-pmix failed: %s", buffer_text(&message->tail));
        break;
    case SERVER_READY:
        on_ready(host, (int)message->value);
        break;
    case SERVER_FETCHED:
        fetches_finish(world, message);
        break;
    default:
        /* A spawned world may have gone since its rank spoke. */
        world = world_find(world, message->serial);
        if (world && !serve_world(host, world, message))
            world_break(world, "muster-pmix sent a message that makes no sense: is it from another version?");
    }
}

static void on_closed(void *context)
{
    struct host *host = context;
    if (!host->world->closed)
        world_break(host->world, "muster-pmix ended unexpectedly");
}

static void send_setup(struct host *host)
{
    const struct wireup *wireup = host->world->wireup;
    struct server_setup setup = {.hostname = host->world->node_name,
                                 .folder = host->world->files,
                                 .topology_file = wireup->topology_file};
    struct message message = {.type = SERVER_SETUP};
    struct wire wire = wire_writer(&message.tail);
    server_setup_transfer(&wire, &setup);
    link_send(host->link, &message);
}

struct host *host_start(struct world *world, struct error *error)
{
    static const struct link_handler handler = {.receive = on_message, .closed = on_closed};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_format(error, "cannot make a socket for muster-pmix: %s", strerror(errno));
        return NULL;
    }
    int started = world->wireup->handler->start_server(world->context, ends[1], error);
    close(ends[1]);
    if (started < 0) {
        close(ends[0]);
        return NULL;
    }
    struct host *host = xcalloc(1, sizeof *host);
    host->world = world;
    host->link = link_open(world->wireup->base, ends[0]);
    link_listen(host->link, &handler, host);
    send_setup(host);
    return host;
}

void host_destroy(struct host *host)
{
    if (!host)
        return;
    link_destroy(host->link);
    relay_stop_all(&host->relays);
    for (size_t i = 0; i < host->waiting_count; i++)
        close(host->waiting[i]);
    free(host->waiting);
    free(host);
}

void host_adopt(struct host *host, struct world *world, int fd)
{
    introduce(host, world);
    if (host->unready == 0)
        connect_client(host, fd);
    else
        *ARRAY_PUSH(host->waiting, host->waiting_count) = fd;
}

void host_forward(struct host *host, enum server_message type, const struct message *message)
{
    introduce(host, host->world);
    struct message copy = message_copy(message);
    copy.type = (int)type;
    link_send(host->link, &copy);
}

void world_resized(struct world *first, int64_t ticket, const char *failure)
{
    struct strings reason = {0};
    if (failure)
        strings_add(&reason, failure);
    answer(&(struct name_asker){.context = first->host, .ticket = ticket}, NAME_OK, &reason);
    strings_clear(&reason);
}

void host_poll(struct host *host)
{
    link_poll(host->link);
}

bool host_has_described(const struct host *host)
{
    return host->described;
}
