/* The options of a direct launch that say where its tasks run. */
#include "launcher/launch.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/units.h"

#define FIELD(name) offsetof(struct launch, where.name)

static struct place_request *request_of(void *launch)
{
    return &((struct launch *)launch)->job.steps->placement;
}

static int set_map_by(void *field, char *const *values, struct error *error)
{
    return request_map_by(request_of(field), values[0], error);
}

static int set_rank_by(void *field, char *const *values, struct error *error)
{
    return request_rank_by(request_of(field), values[0], error);
}

static int set_bind_to(void *field, char *const *values, struct error *error)
{
    return request_bind_to(request_of(field), values[0], error);
}

static int set_cpu_list(void *field, char *const *values, struct error *error)
{
    return request_cpu_list(request_of(field), values[0], error);
}

static int set_cpus(void *field, char *const *values, struct error *error)
{
    return request_cpus_per_task(request_of(field), values[0], error);
}

static int set_gpus(void *field, char *const *values, struct error *error)
{
    int64_t count;
    if (number_parse(values[0], 1, MOST_CORES, &count, error) < 0)
        return -1;
    request_of(field)->gpus_per_task = (int)count;
    return 0;
}

static int set_hwthreads(void *field, char *const *values, struct error *error)
{
    return option_flag(&request_of(field)->hwthreads, values, error);
}

static int set_oversubscribe(void *field, char *const *values, struct error *error)
{
    return option_flag(&request_of(field)->oversubscribes, values, error);
}

static int set_span_groups(void *field, char *const *values, struct error *error)
{
    return option_flag(&((struct launch *)field)->job.steps->spans_groups, values, error);
}

static int set_rank_file(void *field, char *const *values, struct error *error)
{
    (void)error;
    text_replace(&request_of(field)->rank_file, values[0]);
    return 0;
}

static int set_hosts(void *field, char *const *values, struct error *error)
{
    struct launch *launch = field;
    struct strings *lists = &launch->where.host_lists;
    if (!*values[0])
        return error_set(error, "the list is empty");
    while (lists->count <= launch->job.steps->program_count)
        strings_add(lists, "");
    char **list = &lists->items[lists->count - 1];
    char *longer = xasprintf("%s%s%s", *list, **list ? "," : "", values[0]);
    free(*list);
    *list = longer;
    return 0;
}

static int set_host_file(void *field, char *const *values, struct error *error)
{
    const char *earlier = *(const char **)field;
    if (earlier && strcmp(earlier, values[0]) != 0)
        return error_set(error, "a launch has one host file; choose each program's hosts from it with -H");
    return option_text(field, values, error);
}

static int set_per_node(struct launch *launch, const char *text, enum overflow overflow, struct error *error)
{
    struct where *where = &launch->where;
    request_of(launch)->overflow = overflow;
    free(where->per_node);
    where->per_node = NULL;
    where->per_node_count = 0;
    if (hostlist_counts(text, &where->per_node, &where->per_node_count, error) < 0)
        return -1;
    for (size_t i = 0; i < where->per_node_count; i++)
        if (where->per_node[i] > MOST_TASKS)
            return error_set(error, "%d is over the limit of %d tasks", where->per_node[i], MOST_TASKS);
    return 0;
}

static int set_npernode(void *field, char *const *values, struct error *error)
{
    return set_per_node(field, values[0], OVERFLOW_REFUSE, error);
}

static int set_ppn(void *field, char *const *values, struct error *error)
{
    return set_per_node(field, values[0], OVERFLOW_WRAP, error);
}

static int set_capital_n(void *field, char *const *values, struct error *error)
{
    if (!((struct launch *)field)->as_mpirun)
        return launch_refuse_ambiguous("--npernode", "--nodes", error);
    return set_npernode(field, values, error);
}

const struct option_spec launch_host_options[] = {
    {"-H, -host, -hosts", "LIST", "Use these hosts, as a:4,n[1-2]; after a \":\", for that program",
     set_hosts, 0},
    {"-hostfile, -machinefile, -f", "FILE", "Use the hosts in this file", set_host_file, FIELD(host_file)},
    {"--nodes", "N", "Spread the tasks over the first N hosts", option_count, FIELD(nodes)},
    {"-npernode, --ntasks-per-node", "N", "Start N tasks on each host, or as many as in 4(x2),2",
     set_npernode, 0},
    {"-ppn", "N", "The same, but go round the hosts again if -n asks for more", set_ppn, 0},
    {"--span-groups", NULL, "Let the world cover several groups of a standing instance", set_span_groups, 0},
    {"-N", "N", NULL, set_capital_n, 0},
    {0},
};

const struct option_spec launch_placement_options[] = {
    {"--map-by", "POLICY", "slot, node, an object or ppr:N:OBJECT, then :PE=N and the like", set_map_by, 0},
    {"--rank-by", "POLICY", "slot, node, fill or span", set_rank_by, 0},
    {"--bind-to", "OBJECT", "hwthread, core, l1cache to l3cache, numa, package or none", set_bind_to, 0},
    {"--cpus-per-task, --cpus-per-proc, --cpus-per-rank", "N", "Give each task N cores", set_cpus, 0},
    {"--gpus-per-task", "N", "Give each task N GPUs, near its cores", set_gpus, 0},
    {"--cpu-list, --cpu-set", "LIST", "Use only these cores, by logical number", set_cpu_list, 0},
    {"--use-hwthread-cpus", NULL, "Count hardware threads in place of cores", set_hwthreads, 0},
    {"-rankfile, -rf", "FILE", "Place each rank as this file says", set_rank_file, 0},
    {"--oversubscribe", NULL, "Run tasks that do not fit unbound, with no notice", set_oversubscribe, 0},
    {"--report-bindings", NULL, "Draw each task's binding on stderr", option_flag, FIELD(reports)},
    {"--dry-run", NULL, "Print the placement, and run nothing", option_flag, FIELD(dry_run)},
    {"--json", NULL, "With --dry-run, print JSON", option_flag, FIELD(as_json)},
    {0},
};

void launch_placement_bytes(struct launch *launch, struct buffer *bytes)
{
    struct wire wire = wire_writer(bytes);
    request_transfer(&wire, request_of(launch));
    wire_int(&wire, &launch->where.nodes);
    for (size_t i = 0; i < launch->where.per_node_count; i++)
        wire_int(&wire, &launch->where.per_node[i]);
}

int launch_check_placement(const struct launch *launch, struct error *error)
{
    const struct place_request *request = &launch->job.steps->placement;
    const struct where *where = &launch->where;
    if (!where->dry_run && (where->as_json || launch->resources.topology))
        return error_set(error, "%s needs --dry-run", where->as_json ? "--json" : "--topology");
    if (request->ordered && !request->cpu_list)
        return error_set(error, "\"ordered\" needs --cpu-list");
    if (where->nodes && where->host_lists.count > 1)
        return error_set(error, "--nodes cannot go with a -H after a \":\"");
    bool binds_otherwise = request->binding == BIND_OBJECT &&
                           request->bind_level != (request->hwthreads ? LEVEL_HWTHREAD : LEVEL_CORE);
    if (request->rank_file && (request->mapping || request->ranking || request->cpus_per_task ||
                               request->cpu_list || binds_otherwise || where->nodes || where->per_node))
        return error_set(
            error, "a rank file places every rank, so leave out the other options that map, rank or bind");
    return 0;
}
