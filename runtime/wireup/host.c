#include "runtime/wireup/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/link/link.h"
#include "runtime/wireup/loopback.h"
#include "runtime/wireup/pmi_server.h"
#include "runtime/wireup/protocol.h"
#include "runtime/wireup/relay.h"

struct host {
    struct world *world;
    struct link *link;
    bool described;
    bool world_added;
    int port; /* 0 until the server is ready */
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
    for (size_t i = 0; i < host->waiting_count; i++)
        connect_client(host, host->waiting[i]);
    host->waiting_count = 0;
}

static void on_fence_done(struct world *world, const char *data, size_t length)
{
    struct message message = {.type = SERVER_FENCE_DONE};
    buffer_append(&message.tail, data, length);
    link_send(world->host->link, &message);
}

/* Returns whether the message was a report about one of this node's ranks. */
static bool report_rank(struct world *world, const struct message *message)
{
    const struct world_handler *handler = world->wireup->handler;
    if (!world_has_local_rank(world, message->rank))
        return false;
    if (message->type == SERVER_JOINED)
        handler->joined(world->context, message->rank);
    else if (message->type == SERVER_FINALIZED)
        handler->finalized(world->context, message->rank);
    else if (message->type == SERVER_ABORTED)
        handler->aborted(world->context, message->rank, message->code);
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
        if (world->pmi)
            pmi_server_topology_ready(world->pmi);
        break;
    case SERVER_FAILED:
        world_break(world, "muster-pmix failed: %s", buffer_text(&message->tail));
        break;
    case SERVER_READY:
        on_ready(host, (int)message->value);
        break;
    case SERVER_FENCE:
        world_fence(world, &message->tail, on_fence_done);
        break;
    default:
        if (!report_rank(world, message))
            world_break(world, "muster-pmix sent a message that makes no sense: is it from another version?");
    }
}

static void on_closed(void *context)
{
    struct host *host = context;
    world_break(host->world, "muster-pmix ended unexpectedly");
}

static void send_setup(struct host *host)
{
    const struct wireup *wireup = host->world->wireup;
    struct server_setup setup = {
        .hostname = wireup->hostname, .folder = host->world->files, .topology_file = wireup->topology_file};
    struct message message = {.type = SERVER_SETUP};
    struct wire wire = wire_writer(&message.tail);
    server_setup_transfer(&wire, &setup);
    link_send(host->link, &message);
}

static void send_world(struct host *host, const struct world *world)
{
    struct hosted_world hosted = {
        .name = world->name, .folder = world->files, .node = world->node, .layout = *world->layout};
    struct message message = {.type = SERVER_ADD_WORLD};
    struct wire wire = wire_writer(&message.tail);
    hosted_world_transfer(&wire, &hosted);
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

void host_adopt(struct host *host, int fd)
{
    if (!host->world_added)
        send_world(host, host->world);
    host->world_added = true;
    if (host->port)
        connect_client(host, fd);
    else
        *ARRAY_PUSH(host->waiting, host->waiting_count) = fd;
}

void host_poll(struct host *host)
{
    link_poll(host->link);
}

bool host_has_described(const struct host *host)
{
    return host->described;
}
