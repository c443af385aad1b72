#include "launcher/resources.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wordexp.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/link/local_socket.h"
#include "runtime/link/protocol.h"
#include "runtime/model/expand.h"

#define FIELD(name) offsetof(struct resource_options, name)

static int set_node_cores(void *field, char *const *values, struct error *error)
{
    int64_t cores;
    if (number_parse(values[0], 1, MOST_CORES, &cores, error) < 0)
        return -1;
    *(int *)field = (int)cores;
    return 0;
}

static int set_node_memory(void *field, char *const *values, struct error *error)
{
    if (size_parse(values[0], field, error) < 0)
        return -1;
    return *(int64_t *)field > 0 ? 0 : error_set(error, "a node must offer more than nothing");
}

static int set_local_nodes(void *field, char *const *values, struct error *error)
{
    int64_t count;
    if (number_parse(values[0], 1, MOST_HOSTS, &count, error) < 0)
        return -1;
    *(int *)field = (int)count;
    return 0;
}

/* clang-format off */
#define NODE_OPTIONS \
    {"--node-cores", "N", "Offer N cores; with more than exist, tasks are not bound", set_node_cores, \
     FIELD(offer.cores)}, \
    {"--node-memory", "SIZE", "Offer this much memory to steps that reserve it", set_node_memory, \
     FIELD(offer.memory_bytes)}, \
    {"--local-nodes", "N", "Make N nodes on this machine, for trying things out", set_local_nodes, \
     FIELD(local_nodes)}
/* clang-format on */

const struct option_spec node_option_table[] = {NODE_OPTIONS, {0}};

const struct option_spec resource_option_table[] = {
    NODE_OPTIONS,
    {"--remote-shell", "COMMAND", "Reach other hosts with this, in place of ssh", option_text,
     FIELD(remote_shell)},
    {"--listen", "ADDRESS", "Accept nodes at this address", option_text, FIELD(listen)},
    {0},
};

const struct option_spec host_option_table[] = {
    {"--hosts", "LIST", "Use these hosts, as a,n[1-2]; a:4 offers 4 cores", option_text, FIELD(hosts)},
    {"--hostfile", "FILE", "Use the hosts in this file", option_text, FIELD(host_file)},
    {0},
};

const struct option_spec topology_option_table[] = {
    {"--topology", "FILE_OR_STRING", "Place on this hwloc XML file or synthetic description", option_text,
     FIELD(topology)},
    {0},
};

bool resources_are_given(const struct resource_options *options)
{
    return options->offer.cores || options->offer.memory_bytes || options->topology || options->hosts ||
           options->host_file || options->remote_shell || options->listen || options->local_nodes;
}

int resources_refuse_conflicts(const struct resource_options *options, bool names_hosts, struct error *error)
{
    if (options->local_nodes && (names_hosts || options->remote_shell))
        return error_set(error, "--local-nodes uses only this machine, so leave out %s",
                         names_hosts ? "the hosts" : "--remote-shell");
    return 0;
}

/* The command is split as a shell would split it. */
static int choose_shell(struct allocation *allocation, const char *command, struct error *error)
{
    wordexp_t words;
    if (wordexp(command ? command : DEFAULT_REMOTE_SHELL, &words, WRDE_NOCMD) != 0)
        return error_set(error, "--remote-shell takes a program and its arguments, with every quote closed; "
                                "put anything more in a script");
    strings_clear(&allocation->shell);
    strings_extend(&allocation->shell, words.we_wordv);
    wordfree(&words);
    return allocation->shell.count ? 0 : error_set(error, "--remote-shell is empty");
}

/* The position among `hosts` of a scheduler's node, which may be named there with its domain. Or -1. */
static int find_named(const struct hosts *hosts, const char *name)
{
    int position = hosts_find(hosts, name);
    for (size_t i = 0; i < hosts->count && position < 0; i++)
        if (starts_with(hosts->items[i].name, name) && hosts->items[i].name[strlen(name)] == '.')
            position = (int)i;
    return position;
}

/* Leaves the allocation empty unless the enclosing one has every one of the hosts. */
static void take_from_enclosing(const struct hosts *hosts, size_t count, struct allocation *allocation)
{
    struct allocation enclosing = {0};
    size_t *found = xcalloc(count, sizeof *found); /* each is one more than a position */
    size_t missing = count;
    /* Naming hosts is the way past a scheduler's stale variables. */
    bool is_usable = allocation_find(&enclosing, &(struct error){0}) == 0 &&
                     enclosing.provider != PROVIDER_STEP && enclosing.provider != PROVIDER_SHELL;
    for (size_t i = 0; is_usable && i < enclosing.host_count && missing > 0; i++) {
        int position =
            find_named(hosts, enclosing.provider == PROVIDER_HERE ? host_name() : enclosing.hosts[i].name);
        if (position >= 0 && (size_t)position < count && !found[position] && !hosts->items[position].user) {
            found[position] = i + 1;
            missing--;
        }
    }
    for (size_t i = 0; i < count && missing == 0; i++) {
        const struct allotted_host *theirs = &enclosing.hosts[found[i] - 1];
        struct allotted_host *host = allocation_add(allocation, theirs->name);
        host->cores = theirs->cores;
        host->part = theirs->part;
        allocation->provider = enclosing.provider;
    }
    free(found);
    allocation_clear(&enclosing);
}

int resources_reach(const struct resource_options *options, const struct hosts *hosts, size_t count,
                    struct allocation *allocation, struct error *error)
{
    if (!options->remote_shell && !options->topology)
        take_from_enclosing(hosts, count, allocation);
    if (allocation->host_count == 0) {
        allocation->provider = PROVIDER_SHELL;
        for (const struct named_host *named = hosts->items; named < hosts->items + count; named++) {
            struct allotted_host *host = allocation_add(allocation, named->name);
            host->user = named->user ? xstrdup(named->user) : NULL;
            host->is_local = named->is_local;
        }
        if (choose_shell(allocation, options->remote_shell, error) < 0)
            return -1;
    }
    allocation_keep(allocation, count);
    return 0;
}

static int use_named(const struct resource_options *options, struct allocation *allocation,
                     struct error *error)
{
    struct hosts hosts = {.offline = options->topology};
    struct host_choice choice = {0};
    int result = options->hosts ? hosts_add_list(&hosts, options->hosts, &choice, error) : 0;
    if (result == 0 && options->host_file)
        result = hosts_add_file(&hosts, options->host_file, error);
    if (result == 0)
        result = resources_reach(options, &hosts, hosts.count, allocation, error);
    for (size_t i = 0; i < hosts.count && result == 0; i++)
        if (hosts.items[i].slots > 0 || hosts.items[i].bare > 1)
            allocation->hosts[i].cores = MIN(host_slots(&hosts.items[i]), MOST_CORES);
    free(choice.positions);
    hosts_clear(&hosts);
    return result;
}

static void set_amount(const char *variable, int64_t amount)
{
    char *text = xasprintf("%" PRId64, amount);
    if (amount > 0)
        setenv(variable, text, true);
    free(text);
}

/* The variables of the task that this runs in give its size at its start. */
static void follow_resizes(void)
{
    static bool has_asked;
    const char *agent = getenv(AGENT_VARIABLE);
    if (has_asked || !getenv(MARK_VARIABLE) || !agent)
        return;
    has_asked = true;
    struct message request = {0}, answer = {0};
    task_request(&request, MESSAGE_SHARE);
    if (local_ask(agent, &request, &answer) && answer.type == MESSAGE_SHARE) {
        set_amount(task_variable_name(VARIABLE_CORES), answer.value);
        set_amount(MEMORY_VARIABLE, answer.number);
    }
    buffer_clear(&answer.tail);
}

static int use_enclosing(const struct resource_options *options, struct allocation *allocation,
                         struct error *error)
{
    if (allocation_find(allocation, error) < 0)
        return -1;
    /* What the user says of a node outweighs the scheduler's count. */
    for (size_t i = 0; i < allocation->host_count && (options->offer.cores || options->topology); i++)
        allocation->hosts[i].cores = 0;
    if (!options->remote_shell || allocation->provider == PROVIDER_HERE)
        return 0;
    if (allocation->provider != PROVIDER_SHELL)
        return error_set(error,
                         "this allocation needs no remote shell: leave out --remote-shell, or name the "
                         "hosts with --hosts");
    return choose_shell(allocation, options->remote_shell, error);
}

int resources_allocation(const struct resource_options *options, struct allocation *allocation,
                         struct error *error)
{
    follow_resizes();
    bool names_hosts = options->hosts || options->host_file;
    if (resources_refuse_conflicts(options, names_hosts, error) < 0)
        return -1;
    if (!options->local_nodes)
        return (names_hosts ? use_named : use_enclosing)(options, allocation, error);
    allocation->provider = PROVIDER_LOCAL;
    for (int i = 0; i < options->local_nodes; i++)
        allocation_add(allocation, host_name());
    return 0;
}

struct machine *resources_node_machine(const struct resource_options *options, const struct job_spec *job,
                                       int position)
{
    follow_resizes();
    struct offer offer = {.cores = options->offer.cores,
                          .memory_bytes = options->offer.memory_bytes,
                          .local_index = options->local_nodes ? position : 0,
                          .local_count = options->local_nodes};
    offer_suit(&offer, job);
    struct error error;
    struct machine *machine = offer_machine(&offer, options->topology, &error);
    offer_clear(&offer);
    if (!machine)
        say("%s", error.text);
    return machine;
}

struct machine *resources_machine(const struct resource_options *options, const struct job_spec *job)
{
    return resources_node_machine(options, job, 0);
}
