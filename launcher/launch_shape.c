/* A direct launch as a step that reserves cores, so that it can share a standing instance with other jobs. */
#include <string.h>
#include <sys/param.h>

#include "launcher/launch_map.h"

/* The nodes that are up, in one group or in all. */
struct room {
    const struct launch *launch;
    const struct roster *roster;
    const char *group; /* NULL for all */
};

struct fit {
    int64_t nodes;
    int64_t tasks;
};

/* The nodes that hold at least `least` tasks, and how many those hold together. */
static struct fit measure(const struct room *room, int64_t least)
{
    const struct place_request *request = &room->launch->job.steps->placement;
    struct fit fit = {0};
    for (size_t i = 0; i < room->roster->node_count; i++) {
        const struct roster_entry *node = &room->roster->nodes[i];
        if (node->state != NODE_UP || (room->group && strcmp(node->facts.group, room->group) != 0))
            continue;
        int64_t tasks = node->offered.of[RESOURCE_CORES] / MAX(request->cpus_per_task, 1);
        if (request->gpus_per_task)
            tasks = MIN(tasks, node->offered.of[RESOURCE_GPUS] / request->gpus_per_task);
        fit.nodes += tasks >= least;
        fit.tasks += tasks >= least ? tasks : 0;
    }
    return fit;
}

/* These choose particular CPUs, share them, or order the tasks across nodes, which a reservation cannot. */
static bool needs_whole_nodes(const struct launch *launch, bool has_several)
{
    const struct place_request *request = &launch->job.steps->placement;
    bool goes_round = request->mapping == MAP_NODE || request->spans || request->ranking == RANK_NODE ||
                      request->ranking == RANK_SPAN;
    return launch_names_hosts(launch) || launch->where.per_node_count > 1 || request->cpu_list ||
           request->hwthreads || request->map_level == LEVEL_HWTHREAD || request->overloads ||
           request->mapping == MAP_PPR || (goes_round && has_several);
}

/* `asked` is 0 for as many tasks as there is room for. Returns how many there are, or 0 if they do not fit.
 */
static int64_t count_tasks(const struct room *room, int64_t asked)
{
    const struct where *where = &room->launch->where;
    struct fit all = measure(room, 0);
    if (all.nodes == 0)
        return 0;
    if (!where->nodes && !where->per_node)
        return asked <= all.tasks ? (asked ? asked : all.tasks) : 0;
    int64_t nodes = where->nodes ? where->nodes : all.nodes;
    int64_t each = asked ? howmany(asked, nodes) : howmany(all.tasks, all.nodes);
    if (where->per_node)
        each = *where->per_node;
    int64_t tasks = asked ? asked : each * nodes;
    if (where->per_node)
        nodes = howmany(tasks, each);
    if (tasks < nodes || (where->nodes && nodes != where->nodes))
        return 0;
    /* To fill nodes with equal counts, they must be equal. */
    int64_t needed = asked || where->per_node ? nodes : all.nodes;
    return nodes <= all.nodes && measure(room, each).nodes >= needed ? tasks : 0;
}

/* A world keeps to one group, unless it may span them. */
static int64_t count_in_best_group(const struct launch *launch, const struct roster *roster, int64_t asked)
{
    if (launch->job.steps->spans_groups)
        return count_tasks(&(struct room){launch, roster}, asked);
    struct strings seen = {0};
    int64_t most = 0;
    for (size_t i = 0; i < roster->node_count; i++) {
        const char *group = roster->nodes[i].facts.group;
        if (strings_contain(&seen, group))
            continue;
        strings_add(&seen, group);
        int64_t tasks = count_tasks(&(struct room){launch, roster, group}, asked);
        most = MAX(most, tasks);
    }
    strings_clear(&seen);
    return most;
}

bool launch_shape_to_reserve(struct launch *launch, const struct roster *roster)
{
    struct step_spec *step = launch->job.steps;
    if (needs_whole_nodes(launch, measure(&(struct room){launch, roster}, 0).nodes > 1))
        return false;
    /* Among several programs, one with no count has one task. */
    int least = step->program_count > 1;
    int64_t asked = 0;
    for (size_t i = 0; i < step->program_count; i++)
        asked += MAX(step->programs[i].tasks, least);
    int64_t tasks = count_in_best_group(launch, roster, asked);
    if (tasks == 0 || tasks > MOST_TASKS)
        return false;
    for (size_t i = 0; i < step->program_count; i++)
        step->programs[i].tasks = asked ? MAX(step->programs[i].tasks, 1) : (int)tasks;
    step->cores = MAX(step->placement.cpus_per_task, 1);
    step->nodes = launch->where.nodes;
    step->tasks_per_node = launch->where.per_node ? *launch->where.per_node : 0;
    return true;
}
