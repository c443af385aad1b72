#include "launcher/launch_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "launcher/rank_file.h"
#include "runtime/base/system.h"

/* Among several programs, one with hosts of its own and no count fills those, and any other has one task. */
static void settle_count(struct program_spec *program, const struct hosts *hosts,
                         const struct host_choice *choice, int64_t *slots_before)
{
    int64_t slots = 0;
    for (size_t i = 0; i < hosts->count && choice->count > 0; i++)
        slots += host_slots(&hosts->items[i]);
    if (program->tasks == 0)
        program->tasks = (int)MIN(MAX(slots - *slots_before, 1), MOST_TASKS);
    *slots_before = MAX(slots, *slots_before);
}

static int read_host_lists(struct launch_map *map, struct launch *launch, struct error *error)
{
    const struct strings *lists = &launch->where.host_lists;
    int64_t slots = 0;
    /* The first program would otherwise run on hosts that were meant for a later one. */
    if (lists->count > 0 && !*lists->items[0])
        return error_set(error, "a later program has -H, so the first one needs it too");
    for (size_t i = 0; i < map->program_count; i++) {
        const char *list = i < lists->count ? lists->items[i] : "";
        if (*list && hosts_add_list(&map->hosts, list, &map->choices[i], error) < 0)
            return -1;
        if (map->program_count > 1)
            settle_count(&launch->job.steps->programs[i], &map->hosts, &map->choices[i], &slots);
    }
    return 0;
}

static int read_named_hosts(struct launch_map *map, struct launch *launch, struct error *error)
{
    map->program_count = launch->job.steps->program_count;
    map->choices = xcalloc(map->program_count, sizeof *map->choices);
    map->hosts.offline = launch->resources.topology;
    if (read_host_lists(map, launch, error) < 0)
        return -1;
    return launch->where.host_file ? hosts_add_file(&map->hosts, launch->where.host_file, error) : 0;
}

/* Reads the rank file, and settles how many of the hosts are used. */
static int count_hosts(struct launch_map *map, struct launch *launch, struct error *error)
{
    const struct where *where = &launch->where;
    struct place_request *request = &launch->job.steps->placement;
    if (request->rank_file && rank_file_read(request, &map->hosts, error) < 0)
        return -1;
    map->used = where->nodes ? (size_t)where->nodes : map->hosts.count;
    if (map->used > map->hosts.count)
        return error_set(error, "--nodes %zu: the launch has only %zu; name more with --host or --hostfile",
                         map->used, map->hosts.count);
    if (where->per_node_count > 1 && where->per_node_count != map->used)
        return error_set(error, "there are %zu counts of tasks for %zu hosts", where->per_node_count,
                         map->used);
    return 0;
}

/* Gives the launch those of `nodes` that it names, or all of them if it names none. Clears `nodes`. */
static int choose_among(struct launch_map *map, struct hosts *nodes, const char *whose, struct error *error)
{
    if (map->hosts.count == 0) {
        map->hosts = *nodes;
        return 0;
    }
    int result = 0;
    for (size_t i = 0; i < map->hosts.count && result == 0; i++) {
        struct named_host *host = &map->hosts.items[i];
        int position = hosts_find(nodes, host->name);
        if (position < 0)
            result = error_set(error, "the host \"%s\" is not among the nodes of %s", host->name, whose);
        else
            host->node = nodes->items[position].node;
    }
    hosts_clear(nodes);
    return result;
}

static int gather_allotted(struct launch_map *map, struct launch *launch, struct error *error)
{
    struct allocation *allocation = &map->allocation;
    struct hosts nodes = {.offline = map->hosts.offline};
    for (size_t i = 0; i < allocation->host_count; i++)
        hosts_append(&nodes, allocation->hosts[i].name)->slots = allocation->hosts[i].slots;
    if (choose_among(map, &nodes, "this batch step", error) < 0 || count_hosts(map, launch, error) < 0)
        return -1;
    if (allocation->provider != PROVIDER_STEP)
        allocation_keep(allocation, map->used);
    return 0;
}

int launch_map_gather(struct launch_map *map, struct launch *launch, struct error *error)
{
    const struct resource_options *options = &launch->resources;
    if (read_named_hosts(map, launch, error) < 0 ||
        resources_refuse_conflicts(options, map->hosts.count > 0, error) < 0)
        return -1;
    if (map->hosts.count == 0 || (allocation_is_step() && !options->remote_shell && !options->topology)) {
        if (resources_allocation(options, &map->allocation, error) < 0)
            return -1;
        /* With no allocation to choose from, a rank file brings its own hosts. */
        if (!launch->job.steps->placement.rank_file || map->allocation.provider != PROVIDER_HERE)
            return gather_allotted(map, launch, error);
        allocation_clear(&map->allocation);
    }
    if (count_hosts(map, launch, error) < 0)
        return -1;
    return resources_reach(options, &map->hosts, map->used, &map->allocation, error);
}

static int gather_standing(struct launch_map *map, struct launch *launch, const struct roster *roster,
                           struct error *error)
{
    if (read_named_hosts(map, launch, error) < 0)
        return -1;
    struct hosts nodes = {0};
    for (const struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++)
        if (node->state == NODE_UP)
            hosts_append(&nodes, node->facts.host)->node = node->facts.id;
    if (nodes.count == 0)
        return error_set(error, "the instance has no node that is up: see \"muster nodes\"");
    return choose_among(map, &nodes, "the instance", error) < 0 ? -1 : count_hosts(map, launch, error);
}

/* The places still lack their machines. */
static void list_places(struct launch_map *map, const struct where *where)
{
    map->places = xcalloc(map->used, sizeof *map->places);
    for (size_t i = 0; i < map->used; i++) {
        const struct named_host *host = &map->hosts.items[i];
        struct slots slots = {host_slots(host), false};
        if (where->per_node)
            slots = (struct slots){where->per_node[where->per_node_count > 1 ? i : 0], true};
        map->places[i] = (struct place_host){host->name, .slots = slots, .most_tasks = host->most_tasks};
    }
}

/* A program with no hosts of its own has the first program's. */
static int place_programs(struct launch_map *map, const struct step_spec *step, struct error *error)
{
    struct cohort *cohorts = xcalloc(step->program_count, sizeof *cohorts);
    for (size_t i = 0; i < step->program_count; i++) {
        const struct host_choice *choice = &map->choices[map->choices[i].count ? i : 0];
        cohorts[i] =
            (struct cohort){step->programs[i].tasks, choice->positions, MIN(choice->count, map->used)};
    }
    struct problem problem = {&step->placement, map->places, map->used, cohorts, step->program_count};
    int result = place(&problem, &map->layout, &map->notices, error);
    free(cohorts);
    return result;
}

static int check_limits(const struct launch_map *map, struct error *error)
{
    for (size_t rank = 0; rank < map->layout.size; rank++) {
        const struct placed_task *task = &map->layout.tasks[rank];
        const struct named_host *host = &map->hosts.items[task->node];
        if (host->most_tasks && task->local_rank >= host->most_tasks)
            return error_set(error, "%s would get more tasks than its max_slots=%d", host->name,
                             host->most_tasks);
    }
    return 0;
}

/* Copies a layout, with only the nodes that have tasks, in the order of their first ranks. */
static void copy_occupied(struct layout *copy, const struct layout *layout)
{
    int *renumbered = xcalloc((size_t)layout->node_count, sizeof *renumbered); /* from 1 */
    *copy = *layout;
    copy->tasks = xcalloc(layout->size, sizeof *copy->tasks);
    copy->nodes = xcalloc((size_t)layout->node_count, sizeof *copy->nodes);
    copy->node_count = 0;
    for (size_t rank = 0; rank < layout->size; rank++) {
        struct placed_task task = layout->tasks[rank];
        const struct placed_node *node = &layout->nodes[task.node];
        if (!renumbered[task.node]) {
            copy->nodes[copy->node_count++] = (struct placed_node){node->id, xstrdup(node->host)};
            renumbered[task.node] = copy->node_count;
        }
        task.node = renumbered[task.node] - 1;
        task.cpus = task.cpus ? must(hwloc_bitmap_dup(task.cpus)) : NULL;
        task.gpus = task.gpus ? xstrdup(task.gpus) : NULL;
        copy->tasks[rank] = task;
    }
    free(renumbered);
}

/* `own_name` is for this machine's nodes, or NULL if the places already have the nodes' own names. */
static int place_launch(struct launch_map *map, struct launch *launch, const char *own_name,
                        struct error *error)
{
    struct step_spec *step = launch->job.steps;
    step->cores = step->placement.cpus_per_task;
    step->placement.balances = launch->where.nodes && !launch->where.per_node;
    if (place_programs(map, step, error) < 0 || check_limits(map, error) < 0)
        return -1;
    map->layout.nodes = xcalloc(map->used, sizeof *map->layout.nodes);
    for (size_t i = 0; i < map->used; i++) {
        const struct named_host *host = &map->hosts.items[i];
        const char *name = own_name && host->is_local ? own_name : map->places[i].name;
        map->layout.nodes[i] = (struct placed_node){host->node, xstrdup(name)};
    }
    copy_occupied(&step->layout, &map->layout);
    return 0;
}

static int by_id(const void *id, const void *entry)
{
    int64_t wanted = *(const int64_t *)id;
    int64_t found = ((const struct roster_entry *)entry)->facts.id;
    return (wanted > found) - (wanted < found);
}

static const struct roster_entry *find_node(const struct roster *roster, int64_t id)
{
    return roster->node_count ? bsearch(&id, roster->nodes, roster->node_count, sizeof *roster->nodes, by_id)
                              : NULL;
}

static int check_groups(const struct step_spec *step, const struct roster *roster, struct error *error)
{
    const char *first = find_node(roster, step->layout.nodes->id)->facts.group;
    for (int i = 1; i < step->layout.node_count && !step->spans_groups; i++) {
        const char *group = find_node(roster, step->layout.nodes[i].id)->facts.group;
        if (strcmp(group, first) != 0)
            return error_set(
                error,
                "the tasks would cover the groups %s and %s: add --span-groups if a network joins "
                "them, or choose hosts with -H",
                first, group);
    }
    return 0;
}

int launch_map_place(struct launch_map *map, struct launch *launch, const struct roster *roster,
                     struct error *error)
{
    if (!map->choices && gather_standing(map, launch, roster, error) < 0)
        return -1;
    list_places(map, &launch->where);
    for (size_t i = 0; i < map->used; i++) {
        const struct roster_entry *node = find_node(roster, map->hosts.items[i].node);
        if (!node || node->state != NODE_UP)
            return error_set(error, "the node on %s was lost before the launch", map->hosts.items[i].name);
        map->places[i].name = node->facts.host;
        map->places[i].machine = node->facts.machine;
    }
    return place_launch(map, launch, NULL, error) < 0 ? -1 : check_groups(launch->job.steps, roster, error);
}

int launch_map_place_alike(struct launch_map *map, struct launch *launch, const struct machine *machine,
                           struct error *error)
{
    list_places(map, &launch->where);
    struct idset *offered = xcalloc(map->used, sizeof *offered);
    for (size_t i = 0; i < map->used; i++) {
        int most = launch->resources.offer.cores ? 0 : map->allocation.hosts[map->hosts.items[i].node].cores;
        for (int core = 0; core < MIN(most, machine_core_count(machine)); core++)
            idset_add(&offered[i], core);
        map->places[i].machine = machine;
        map->places[i].cores = most ? &offered[i] : NULL;
    }
    int result = place_launch(map, launch, host_name(), error);
    for (size_t i = 0; i < map->used; i++) {
        map->places[i].cores = NULL;
        idset_clear(&offered[i]);
    }
    free(offered);
    return result;
}

void launch_map_clear(struct launch_map *map)
{
    for (size_t i = 0; i < map->program_count; i++)
        free(map->choices[i].positions);
    free(map->choices);
    free(map->places);
    hosts_clear(&map->hosts);
    layout_clear(&map->layout);
    strings_clear(&map->notices);
    allocation_clear(&map->allocation);
}

bool launch_names_hosts(const struct launch *launch)
{
    return launch->where.host_lists.count > 0 || launch->where.host_file ||
           launch->job.steps->placement.rank_file;
}
