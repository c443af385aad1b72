#include "runtime/daemon/first_nodes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/daemon/daemon.h"
#include "runtime/link/local_socket.h"
#include "runtime/link/protocol.h"
#include "runtime/model/node_facts.h"
#include "runtime/providers/starter.h"
#include "runtime/store/folder.h"
#include "runtime/tree/credential.h"

/* Their controller listens already, so one that cannot reach it soon never will. It shakes hands with each in
 * turn. */
#define JOIN_TIMEOUT_MS 10000
#define JOIN_MS_PER_NODE 100

static void complain(void *context, const struct strings *lines)
{
    const struct premises *premises = context;
    struct message complaint = strings_message(MESSAGE_LAUNCH_FAILED, lines);
    local_ask(premises->name, &complaint, NULL);
}

static void complain_of(struct premises *premises, const char *what)
{
    struct strings lines = {0};
    strings_add(&lines, what);
    complain(premises, &lines);
    strings_clear(&lines);
}

/* Borrows all but the addresses and the cores. */
static struct node_orders common_orders(const struct premises *premises)
{
    const struct setup *setup = premises->setup;
    struct node_orders orders = {
        .contact = premises->contact,
        .offer = setup->offer,
        .group = HOME_GROUP,
        .join_timeout_ms = JOIN_TIMEOUT_MS + JOIN_MS_PER_NODE * (int64_t)(setup->allocation.host_count),
        .gatherer = setup->settings.timing.gatherer,
        .is_private = !setup->is_standing,
        .lock = setup->is_standing ? (char *)premises->name : NULL};
    orders.contact.addresses = (struct strings){0};
    const struct allocation *allocation = &setup->allocation;
    for (size_t i = 0; i < allocation->host_count; i++)
        *ARRAY_PUSH(orders.cores, orders.core_count) = allocation->hosts[i].cores;
    return orders;
}

static void clear_orders(struct node_orders *orders)
{
    strings_clear(&orders->contact.addresses);
    free(orders->cores);
    if (orders->key_file)
        unlink(orders->key_file);
    free(orders->key_file);
}

static int run_here(struct premises *premises, int64_t index)
{
    const struct allocation *allocation = &premises->setup->allocation;
    const struct strings *addresses = &premises->contact.addresses;
    struct node_orders orders = common_orders(premises);
    if (allocation->provider == PROVIDER_LOCAL) {
        strings_add(&orders.contact.addresses, addresses->items[addresses->count - 1]);
        orders.offer.local_count = (int)allocation->host_count;
    } else {
        strings_adopt(&orders.contact.addresses, premises_node_address(premises));
    }
    pid_t own = getpid();
    int status = node_main(&orders, index);
    if (status != 0 && getpid() == own)
        complain_of(premises, "an agent could not start on this machine");
    clear_orders(&orders);
    return status;
}

static void invite_guests(struct premises *premises, struct buffer *orders)
{
    struct message request = {0};
    struct wire wire = task_request(&request, MESSAGE_GUESTS);
    wire_buffer(&wire, orders);
    const char *agent = getenv(AGENT_VARIABLE);
    if (!local_ask(agent ? agent : "", &request, NULL))
        complain_of(premises, "the agent of the enclosing batch step does not answer: has that step ended?");
}

static bool munge_works(const struct contact *contact)
{
    struct token nonce = token_create();
    struct credential *credential = credential_create(contact->munge_socket, &nonce);
    credential_seal(credential);
    bool works = credential->text;
    credential_destroy(credential);
    return works;
}

/* Slurm sends stdin in clear. So its agents use MUNGE, as Slurm itself mostly does, or else read the key from
 * a private file in the home folder. */
static int withhold_key(const struct premises *premises, struct node_orders *orders, struct error *error)
{
    char *key = orders->contact.key;
    orders->contact.key = NULL;
    if (!key || (orders->contact.auth == AUTH_ANY && munge_works(&orders->contact)))
        return 0;
    const char *home = getenv("HOME");
    if (!home || *home != '/')
        return error_set(
            error,
            "the key can reach Slurm's nodes only through MUNGE or a shared HOME, and neither is there");
    char *name = xasprintf(".%s.key", premises->name);
    orders->key_file = path_join(home, name);
    int result = state_write_secret(home, name, &(struct buffer){key, strlen(key)}, error);
    free(name);
    return result;
}

static int run_away(struct premises *premises)
{
    struct node_orders orders = common_orders(premises);
    premises_distant_addresses(premises, &orders.contact);
    orders.is_away = true;
    struct error error;
    bool failed =
        premises->setup->allocation.provider == PROVIDER_SLURM && withhold_key(premises, &orders, &error) < 0;
    struct buffer bytes = {0};
    node_orders_encode(&orders, &bytes);
    if (failed)
        complain_of(premises, error.text);
    else if (premises->setup->allocation.provider == PROVIDER_STEP)
        invite_guests(premises, &bytes);
    else
        starter_run(&premises->setup->allocation, &bytes, complain, premises);
    buffer_clear(&bytes);
    clear_orders(&orders);
    return 0;
}

/* The position of the host whose agent is started directly, or -1. */
static int64_t own_position(const struct allocation *allocation)
{
    if (allocation->provider == PROVIDER_SLURM || allocation->provider == PROVIDER_FLUX)
        return -1;
    for (size_t i = 0; i < allocation->host_count; i++)
        if (allocation->provider != PROVIDER_SHELL || allocation->hosts[i].is_local)
            return (int64_t)i;
    return -1;
}

static pid_t fork_child(struct premises *premises, const struct restarter *restarter, int lifeline,
                        struct error *error)
{
    pid_t pid = fork();
    if (pid < 0)
        return error_set(error, "cannot start the nodes: %s", strerror(errno));
    if (pid > 0)
        return pid;
    restarter_close(restarter);
    premises_stop_listening(premises);
    close(premises->journal[0]);
    close(premises->journal[1]);
    for (int slot = 0; premises->folder && slot < 2; slot++)
        close(premises->journal_copy[slot]);
    close(lifeline);
    return 0;
}

pid_t first_nodes_start(struct premises *premises, const struct restarter *restarter, int lifeline,
                        struct error *error)
{
    const struct allocation *allocation = &premises->setup->allocation;
    pid_t starter = 0;
    if (allocation->provider != PROVIDER_HERE && allocation->provider != PROVIDER_LOCAL &&
        (starter = fork_child(premises, restarter, lifeline, error)) == 0)
        exit(run_away(premises));
    int64_t position = own_position(allocation);
    pid_t node = starter < 0 || position < 0 ? 1 : fork_child(premises, restarter, lifeline, error);
    if (node == 0)
        exit(run_here(premises, position));
    return node < 0 ? -1 : starter;
}
