/* A world's life: hands each connection to the protocol that it speaks, and keeps fences in order. */
#include "runtime/wireup/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/system.h"
#include "runtime/wireup/courier.h"
#include "runtime/wireup/directory.h"
#include "runtime/wireup/fetches.h"
#include "runtime/wireup/host.h"
#include "runtime/wireup/listener.h"
#include "runtime/wireup/meetings.h"
#include "runtime/wireup/node_names.h"
#include "runtime/wireup/pmi_server.h"

struct open_fence {
    fence_callback *done;
    struct open_fence *next;
};

void world_break(struct world *world, const char *format, ...)
{
    if (world->broken)
        return;
    world->broken = true;
    va_list arguments;
    va_start(arguments, format);
    char *why = xvasprintf(format, arguments);
    va_end(arguments);
    world->wireup->handler->broken(world->context, why);
    free(why);
}

bool world_has_local_rank(const struct world *world, int64_t rank)
{
    return rank >= 0 && rank < (int64_t)world->layout->size && world->layout->tasks[rank].node == world->node;
}

bool world_has_node(const struct world *first, int64_t node)
{
    return node >= 0 && node < first->layout->node_count;
}

void world_fence(struct world *world, const struct buffer *data, fence_callback *done)
{
    if (world != world->first) {
        done(world, buffer_text(data), data->length);
        return;
    }
    struct open_fence *fence = xcalloc(1, sizeof *fence);
    fence->done = done;
    LL_APPEND(world->fences, fence);
    world->wireup->handler->fence(world->context, buffer_text(data), data->length);
}

static fence_callback *take_oldest_fence(struct world *world)
{
    struct open_fence *fence = world->fences;
    fence_callback *done = fence->done;
    world->fences = fence->next;
    free(fence);
    return done;
}

void world_fence_done(struct world *world, const char *data, size_t length)
{
    if (world->fences)
        take_oldest_fence(world)(world, data, length);
}

static int make_folder(const char *path, struct error *error)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_set(error, "cannot make the temporary folder %s: %s", path, strerror(errno));
    return 0;
}

static int make_folders_of(const struct world *world, struct error *error)
{
    if (scratch_make(world->wireup->scratch, error) < 0 || make_folder(world->files, error) < 0)
        return -1;
    return make_folder(world->memory, error);
}

/* An mpirun inside a task hands this one folder to its own ranks, and nothing connects to us first.
 * Plain tasks do without it, so a failure counts only when it recurs in make_folders_of(). */
static void make_memory_folder_early(const struct world *world)
{
    mkdir(world->wireup->scratch->memory, 0700);
    mkdir(world->memory, 0700);
}

/* Folders are named after the port, and last as long as its listener. The world's own name is a secret,
 * and other users can list the paths of sockets. */
static void assign_folders(struct world *world)
{
    int port = listener_port(world->listener);
    world->files = xasprintf("%s/world-%d", world->wireup->scratch->files, port);
    world->memory = xasprintf("%s/world-%d", world->wireup->scratch->memory, port);
    if (!listener_is_reused(world->listener))
        make_memory_folder_early(world);
}

struct host *world_host(struct world *world)
{
    world = world->first;
    if (world->closed)
        return NULL;
    if (world->host || world->broken)
        return world->host;
    struct error error;
    if (make_folders_of(world, &error) == 0)
        world->host = host_start(world, &error);
    if (!world->host)
        world_break(world, "%s", error.text);
    return world->host;
}

struct pmi_server *world_pmi(struct world *world)
{
    if (!world->pmi)
        world->pmi = pmi_server_create(world);
    return world->pmi;
}

struct world *world_find(struct world *first, int64_t first_task)
{
    struct world *world;
    LL_SEARCH_SCALAR(first, world, first_task, first_task);
    return world;
}

int world_universe_size(const struct world *world)
{
    return world->first->universe_size;
}

struct world *world_spawn(struct world *world, int rank, struct spawn_request *request)
{
    struct error error;
    struct world *spawned = NULL;
    int task = request->task = world->first_task + rank;
    if (spawn_request_check(request, &error) == 0)
        spawned = world->wireup->handler->spawn(world->context, request, &error);
    if (!spawned)
        world_break(world, "rank %d cannot spawn: %s", task, error.text);
    return spawned;
}

/* Every PMI-1 line starts with "cmd=", and a PMIx handshake with a binary -1. */
static void on_connected(void *context, int fd, char first_byte)
{
    struct world *world = context;
    if (first_byte == 'c') {
        pmi_server_adopt(world_pmi(world), fd);
    } else if (first_byte == '\xff' && world_host(world)) {
        host_adopt(world->first->host, world, fd);
    } else {
        close(fd);
    }
}

static void on_listener_failed(void *context, const char *why)
{
    world_break(context, "%s", why);
}

struct wireup *wireup_create(struct event_base *base, const struct scratch *scratch,
                             const struct world_handler *handler)
{
    static const struct listener_handler listening = {.connected = on_connected,
                                                      .failed = on_listener_failed};
    struct wireup *wireup = xcalloc(1, sizeof *wireup);
    wireup->base = base;
    wireup->scratch = scratch;
    wireup->handler = handler;
    wireup->listeners = listener_pool_create(base, &listening);
    wireup->topology_file = path_join(scratch->files, "topology.xml");
    return wireup;
}

void wireup_destroy(struct wireup *wireup)
{
    if (!wireup)
        return;
    listener_pool_destroy(wireup->listeners);
    free(wireup->topology_file);
    free(wireup);
}

static struct world *create(struct wireup *wireup, const char *name, const struct layout *layout, int node,
                            void *context, struct error *error)
{
    struct world *world = xcalloc(1, sizeof *world);
    world->listener = listener_take(wireup->listeners, world, error);
    if (!world->listener) {
        free(world);
        return NULL;
    }
    world->wireup = wireup;
    world->name = xstrdup(name);
    world->layout = layout;
    world->node = node;
    world->local_size = layout_local_size(layout, node);
    world->context = context;
    world->first = world;
    assign_folders(world);
    return world;
}

static int count_cores(const struct layout *layout)
{
    int64_t cores = 0;
    for (size_t rank = 0; rank < layout->size; rank++)
        cores += layout->tasks[rank].cores;
    return (int)MIN(cores, MOST_TASKS);
}

static char *name_node(const struct layout *layout, int node)
{
    if (layout->node_count == 1)
        return xstrdup(host_name());
    struct strings names = node_names(layout);
    char *name = xstrdup(names.items[node]);
    strings_clear(&names);
    return name;
}

struct world *world_create(struct wireup *wireup, const char *name, const struct layout *layout, int node,
                           void *context, struct error *error)
{
    struct world *world = create(wireup, name, layout, node, context, error);
    if (!world)
        return NULL;
    world->node_name = name_node(layout, node);
    world->universe_size = count_cores(layout);
    return world;
}

struct world *world_create_spawned(struct world *first, const struct layout *layout, int first_task,
                                   struct error *error)
{
    char *name = spawned_name_format(first->name, first->node, first_task);
    struct world *world = create(first->wireup, name, layout, 0, first->context, error);
    free(name);
    if (!world)
        return NULL;
    world->first = first;
    world->first_task = first_task;
    world->first_node_rank = first->local_size + first_task - (int)first->layout->size;
    world->node_name = xstrdup(first->node_name);
    LL_APPEND(first->next, world);
    if (make_folders_of(world, error) == 0)
        return world;
    world_destroy(world);
    return NULL;
}

void world_close(struct world *first)
{
    first->closed = true;
    fetches_refuse_all(first);
}

void world_destroy(struct world *world)
{
    if (!world)
        return;
    if (world != world->first)
        LL_DELETE(world->first->next, world);
    pmi_server_destroy(world->pmi);
    directory_destroy(world->directory);
    meetings_clear(world);
    fetches_clear(world);
    courier_clear(world);
    while (world->fences)
        take_oldest_fence(world);
    /* Another node's fetch may have started the server, with no task connected. */
    if (listener_was_called(world->listener) || world->host)
        remove_tree(world->files);
    if (listener_was_called(world->listener))
        remove_tree(world->memory);
    host_destroy(world->host);
    listener_return(world->listener);
    free(world->files);
    free(world->memory);
    free(world->node_name);
    free(world->name);
    free(world);
}

void world_poll(struct world *world)
{
    if (world->host)
        host_poll(world->host);
    for (; world; world = world->next)
        if (world->pmi)
            pmi_server_poll(world->pmi);
}
