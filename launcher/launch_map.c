#include "launcher/launch_map.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "launcher/rank_file.h"

static int slots_of(const struct named_host *host)
{
    return MIN(host->slots + host->bare, MOST_TASKS);
}

/* As in Open MPI, a host that a file names once, with no count, has a slot for each core. */
static int read_host_file(struct hosts *hosts, const char *path, struct error *error)
{
    if (hosts_add_file(hosts, path, error) < 0)
        return -1;
    for (struct named_host *host = hosts->items; host < hosts->items + hosts->count; host++)
        if (host->slots == 0 && host->bare == 1)
            host->bare = 0;
    return 0;
}

/* With both, the lists choose among the file's hosts, and a count in a list replaces the file's. */
static int inherit_from_file(struct hosts *hosts, const char *path, struct error *error)
{
    struct hosts listed = {.offline = hosts->offline};
    int result = read_host_file(&listed, path, error);
    for (size_t i = 0; i < hosts->count && result == 0; i++) {
        struct named_host *host = &hosts->items[i];
        int position = hosts_find(&listed, host->name);
        if (position < 0) {
            result = error_set(error, "the host \"%s\" is not in %s", host->name, path);
            break;
        }
        host->most_tasks = listed.items[position].most_tasks;
        if (host->slots == 0) {
            host->slots = slots_of(&listed.items[position]);
            host->bare = 0;
        }
    }
    hosts_clear(&listed);
    return result;
}

static int add_this_machine(struct hosts *hosts, struct error *error)
{
    struct utsname system;
    uname(&system);
    /* Not every machine's own name is one that a user could have given. */
    return hosts_add(hosts, system.nodename, error) < 0 && hosts_add(hosts, "localhost", error) < 0 ? -1 : 0;
}

/* Among several programs, one with hosts of its own and no count fills those, and any other has one task. */
static void settle_count(struct program_spec *program, const struct hosts *hosts,
                         const struct host_choice *choice, int64_t *slots_before)
{
    int64_t slots = 0;
    for (size_t i = 0; i < hosts->count && choice->count > 0; i++)
        slots += slots_of(&hosts->items[i]);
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

static int gather_hosts(struct launch_map *map, struct launch *launch, struct error *error)
{
    const struct where *where = &launch->where;
    struct place_request *request = &launch->job.steps->placement;
    map->hosts.offline = launch->resources.topology;
    if (read_host_lists(map, launch, error) < 0)
        return -1;
    if (where->host_file &&
        (map->hosts.count ? inherit_from_file : read_host_file)(&map->hosts, where->host_file, error) < 0)
        return -1;
    if (request->rank_file && rank_file_read(request, &map->hosts, error) < 0)
        return -1;
    return map->hosts.count ? 0 : add_this_machine(&map->hosts, error);
}

static int check_hosts(const struct hosts *hosts, size_t used, const struct where *where, struct error *error)
{
    if (used > hosts->count)
        return error_set(error, "--nodes %zu: the launch has only %zu; name more with --host or --hostfile",
                         used, hosts->count);
    if (where->per_node_count > 1 && where->per_node_count != used)
        return error_set(error, "there are %zu counts of tasks for %zu hosts", where->per_node_count, used);
    for (size_t i = 0; i < used && !where->dry_run; i++)
        if (!hosts->items[i].is_local)
            return error_set(
                error,
                "cannot launch on \"%s\": only this machine can be used; --dry-run places on any hosts",
                hosts->items[i].name);
    return 0;
}

static void list_places(struct launch_map *map, size_t used, const struct where *where,
                        const struct machine *machine)
{
    map->places = xcalloc(used, sizeof *map->places);
    for (size_t i = 0; i < used; i++) {
        struct slots slots = {slots_of(&map->hosts.items[i]), false};
        if (where->per_node)
            slots = (struct slots){where->per_node[where->per_node_count > 1 ? i : 0], true};
        map->places[i] = (struct place_host){map->hosts.items[i].name, machine, slots,
                                             .most_tasks = map->hosts.items[i].most_tasks};
    }
}

/* A program with no hosts of its own has the first program's. */
static int place_programs(struct launch_map *map, size_t used, const struct step_spec *step,
                          struct error *error)
{
    struct cohort *cohorts = xcalloc(step->program_count, sizeof *cohorts);
    for (size_t i = 0; i < step->program_count; i++) {
        const struct host_choice *choice = &map->choices[map->choices[i].count ? i : 0];
        cohorts[i] = (struct cohort){step->programs[i].tasks, choice->positions, MIN(choice->count, used)};
    }
    struct problem problem = {&step->placement, map->places, used, cohorts, step->program_count};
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

int launch_map_create(struct launch_map *map, struct launch *launch, const struct machine *machine,
                      struct error *error)
{
    struct step_spec *step = launch->job.steps;
    const struct where *where = &launch->where;
    map->program_count = step->program_count;
    map->choices = xcalloc(map->program_count, sizeof *map->choices);
    if (gather_hosts(map, launch, error) < 0)
        return -1;
    size_t used = where->nodes ? (size_t)where->nodes : map->hosts.count;
    if (check_hosts(&map->hosts, used, where, error) < 0)
        return -1;
    list_places(map, used, where, machine);
    step->slots = map->places->slots;
    step->cores = step->placement.cpus_per_task;
    step->placement.balances = where->nodes && !where->per_node;
    return place_programs(map, used, step, error) < 0 ? -1 : check_limits(map, error);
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
}
