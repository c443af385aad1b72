/* The requests of PMI-1, version 1.1: a function for each. */
#include "runtime/wireup/pmi_client.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/wireup/directory.h"
#include "runtime/wireup/host.h"

#define NAME_LIMIT 256
#define HOST_KEY "hostname["

struct request {
    struct pmi_client *client;
    struct pmi_server *server;
    struct world *world;
    const struct pmi_line *line;
    struct error *error;
};

static int identify(const struct request *request)
{
    struct world *world = request->world;
    int id;
    if (pmi_line_int(request->line, "pmiid", &id, request->error) < 0)
        return -1;
    int64_t rank = (int64_t)id - pmi_first_id(world->name);
    if (!world_has_local_rank(world, rank))
        return error_set(request->error, "the id is not one of this world's");
    request->client->rank = (int)rank;
    request->client->state = PMI_ACTIVE;
    world->wireup->handler->joined(world->context, pmi_task(request->client));
    pmi_reply(request->client, "cmd=initack\ncmd=set size=%zu\ncmd=set rank=%d\ncmd=set debug=0",
              world->layout->size, (int)rank);
    return 0;
}

static int init(const struct request *request)
{
    int version;
    if (pmi_line_int(request->line, "pmi_version", &version, request->error) < 0)
        return -1;
    if (version != 1)
        return error_set(request->error, "it asks for PMI-%d, and Muster offers PMI-1 and PMIx", version);
    pmi_reply(request->client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0");
    return 0;
}

static int get_maxes(const struct request *request)
{
    pmi_reply(request->client, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0", NAME_LIMIT,
              PMI_KEY_LIMIT, PMI_VALUE_LIMIT);
    return 0;
}

static int get_appnum(const struct request *request)
{
    pmi_reply(request->client, "cmd=appnum appnum=%d rc=0",
              request->world->layout->tasks[request->client->rank].program);
    return 0;
}

static int get_my_kvsname(const struct request *request)
{
    pmi_reply(request->client, "cmd=my_kvsname kvsname=%s rc=0", request->server->store_name);
    return 0;
}

static int get_universe_size(const struct request *request)
{
    pmi_reply(request->client, "cmd=universe_size size=%d rc=0", world_universe_size(request->world));
    return 0;
}

static int put(const struct request *request)
{
    const char *key, *value;
    if (pmi_line_text(request->line, "key", PMI_KEY_LIMIT, &key, request->error) < 0 ||
        pmi_line_text(request->line, "value", PMI_VALUE_LIMIT, &value, request->error) < 0 ||
        pmi_store_put(&request->server->store, key, value, request->error) < 0)
        return -1;
    pmi_reply(request->client, "cmd=put_result rc=0 msg=success");
    return 0;
}

static void reply_value(struct pmi_client *client, const char *value)
{
    if (value)
        pmi_reply(client, "cmd=get_result rc=0 msg=success value=%s", value);
    else
        pmi_reply(client, "cmd=get_result rc=-1 msg=key_not_found value=unknown");
}

/* NULL while there is no file, or if its path cannot be a value. A client then discovers for itself. */
static const char *topology_file(const struct world *world)
{
    const char *path = world->wireup->topology_file;
    return !strpbrk(path, " \n\\") && access(path, R_OK) == 0 ? path : NULL;
}

static void get_topology(const struct request *request)
{
    const char *path = topology_file(request->world);
    const struct host *host = path ? NULL : world_host(request->world);
    if (host && !host_has_described(host))
        request->client->state = PMI_AWAITING_TOPOLOGY;
    else
        reply_value(request->client, path);
}

void pmi_server_topology_ready(struct pmi_server *server)
{
    struct pmi_client *client;
    DL_FOREACH (server->clients, client) {
        if (client->state == PMI_AWAITING_TOPOLOGY) {
            client->state = PMI_ACTIVE;
            reply_value(client, topology_file(server->world));
        }
    }
}

/* With no mapping, MPICH groups ranks by the host names that they have put, and two nodes may have the same.
 * Returns the node to mark such a value with, if it is another than the asker's, and otherwise -1. */
static int node_to_tell_apart(const struct pmi_server *server, const char *key)
{
    if (server->mapping || !starts_with(key, HOST_KEY))
        return -1;
    const struct world *world = server->world;
    size_t rank = strtoul(key + strlen(HOST_KEY), NULL, 10);
    int node = rank < world->layout->size ? world->layout->tasks[rank].node : world->node;
    return node == world->node ? -1 : node;
}

static void get_stored(const struct request *request, const char *key)
{
    const char *value = pmi_store_get(&request->server->store, key);
    int node = node_to_tell_apart(request->server, key);
    char *marked = value && node >= 0 ? xasprintf("%d_%s", node, value) : NULL;
    reply_value(request->client, marked ? marked : value);
    free(marked);
}

static int get(const struct request *request)
{
    const char *key;
    if (pmi_line_text(request->line, "key", PMI_KEY_LIMIT, &key, request->error) < 0)
        return -1;
    if (strcmp(key, "PMI_hwloc_xmlfile") == 0)
        get_topology(request);
    else if (strcmp(key, "PMI_process_mapping") == 0)
        reply_value(request->client, request->server->mapping);
    else
        get_stored(request, key);
    return 0;
}

static void leave_barrier(struct world *world, const char *data, size_t length)
{
    struct pmi_server *server = world->pmi;
    struct error error;
    if (pmi_store_merge(&server->store, data, length, &error) < 0) {
        world_break(world, "a PMI-1 barrier failed: %s", error.text);
        return;
    }
    idset_clear(&server->in_barrier);
    server->barrier_count = 0;
    struct pmi_client *client;
    DL_FOREACH (server->clients, client) {
        if (client->state == PMI_IN_BARRIER) {
            client->state = PMI_ACTIVE;
            pmi_reply(client, "cmd=barrier_out rc=0");
        }
    }
}

static int enter_barrier(const struct request *request)
{
    struct pmi_server *server = request->server;
    if (idset_contains(&server->in_barrier, request->client->rank))
        return error_set(request->error, "two of its programs are in MPI at the same time");
    idset_add(&server->in_barrier, request->client->rank);
    request->client->state = PMI_IN_BARRIER;
    if (++server->barrier_count == request->world->local_size) {
        struct buffer news = pmi_store_take_news(&server->store);
        world_fence(request->world, &news, leave_barrier);
        buffer_clear(&news);
    }
    return 0;
}

static int read_field(const struct request *request, const char *field, struct strings *list)
{
    const char *text;
    if (pmi_line_text(request->line, field, PMI_VALUE_LIMIT, &text, request->error) < 0)
        return -1;
    strings_add(list, text);
    return 0;
}

static const char *const name_outcomes[NAME_RESULT_COUNT] = {
    [NAME_OK] = "rc=0 msg=success",
    [NAME_MISSING] = "rc=1 msg=service_not_found",
    [NAME_TAKEN] = "rc=1 msg=key_already_present",
    [NAME_TIMED_OUT] = "rc=1 msg=timed_out",
    [NAME_OVER_LIMIT] = "rc=1 msg=too_many_names",
};

static const char *const name_replies[NAME_OPERATION_COUNT] = {
    [NAME_PUBLISH] = "publish_result",
    [NAME_LOOK_UP] = "lookup_result",
    [NAME_UNPUBLISH] = "unpublish_result",
};

/* The asker's ticket is the operation. */
static void reply_names(const struct name_asker *asker, enum name_result result, struct strings *ports)
{
    struct pmi_client *client = asker->context;
    if (client->state != PMI_AWAITING_NAMES)
        return;
    client->state = PMI_ACTIVE;
    pmi_reply(client, "cmd=%s %s%s%s", name_replies[asker->ticket], name_outcomes[result],
              ports->count ? " port=" : "", ports->count ? ports->items[0] : "");
}

static int ask_names(const struct request *request, enum name_operation operation)
{
    struct name_request name = {0};
    bool is_whole = read_field(request, "service", &name.keys) == 0 &&
                    (operation != NAME_PUBLISH || read_field(request, "port", &name.values) == 0);
    if (is_whole) {
        request->client->state = PMI_AWAITING_NAMES;
        directory_ask(
            request->world->first, operation, &name,
            (struct name_asker){.answer = reply_names, .context = request->client, .ticket = operation});
    }
    name_request_clear(&name);
    return is_whole ? 0 : -1;
}

static int publish_name(const struct request *request)
{
    return ask_names(request, NAME_PUBLISH);
}

static int unpublish_name(const struct request *request)
{
    return ask_names(request, NAME_UNPUBLISH);
}

static int look_up_name(const struct request *request)
{
    return ask_names(request, NAME_LOOK_UP);
}

static int finalize(const struct request *request)
{
    request->client->state = PMI_FINISHED;
    request->world->wireup->handler->finalized(request->world->context, pmi_task(request->client));
    pmi_reply(request->client, "cmd=finalize_ack rc=0");
    return 0;
}

/* There is no reply: the client exits, or waits to be killed. */
static int abort_world(const struct request *request)
{
    int code;
    if (pmi_line_int(request->line, "exitcode", &code, request->error) < 0)
        return -1;
    request->client->state = PMI_FINISHED;
    request->world->wireup->handler->aborted(request->world->context, pmi_task(request->client), code);
    return 0;
}

#define IN(state) (1U << (state))

static const struct command {
    const char *name;
    unsigned states;
    int (*run)(const struct request *request);
} commands[] = {
    {"get", IN(PMI_ACTIVE), get},
    {"put", IN(PMI_ACTIVE), put},
    {"barrier_in", IN(PMI_ACTIVE), enter_barrier},
    {"initack", IN(PMI_STRANGER), identify},
    {"init", IN(PMI_ACTIVE), init},
    {"get_maxes", IN(PMI_ACTIVE), get_maxes},
    {"get_appnum", IN(PMI_ACTIVE), get_appnum},
    {"get_my_kvsname", IN(PMI_ACTIVE), get_my_kvsname},
    {"get_universe_size", IN(PMI_ACTIVE), get_universe_size},
    {"publish_name", IN(PMI_ACTIVE), publish_name},
    {"unpublish_name", IN(PMI_ACTIVE), unpublish_name},
    {"lookup_name", IN(PMI_ACTIVE), look_up_name},
    {"finalize", IN(PMI_ACTIVE), finalize},
    {"abort", IN(PMI_ACTIVE) | IN(PMI_IN_BARRIER) | IN(PMI_AWAITING_TOPOLOGY) | IN(PMI_AWAITING_NAMES),
     abort_world},
};

int pmi_execute(struct pmi_client *client, const struct pmi_line *line, struct error *error)
{
    const char *name = pmi_line_get(line, "cmd");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;
        if (!(commands[i].states & IN(client->state)))
            return error_set(error, "\"%s\" came out of turn", name);
        return commands[i].run(&(struct request){client, client->server, client->server->world, line, error});
    }
    return error_set(error, "Muster does not support \"%.40s\"", name);
}
