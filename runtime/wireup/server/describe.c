#include "runtime/wireup/server/describe.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/wireup/node_names.h"

/* In a larger world than this, the ranks of other nodes have only their node, which is all that Open MPI asks
 * of them. That saves two thirds of the server's memory. */
#define MOST_FULLY_DESCRIBED 4096

struct program {
    size_t leader; /* its lowest rank */
    size_t size;
};

struct distant_rank {
    pmix_data_array_t array;
    pmix_info_t infos[2];
};

static bool is_distant(const struct hosted_world *world, size_t rank)
{
    return world->layout.size > MOST_FULLY_DESCRIBED && world->layout.tasks[rank].node != world->node;
}

static void add_node_map(struct infos infos, const struct hosted_world *world)
{
    struct strings names = {0};
    if (world->layout.node_count > 1)
        names = node_names(&world->layout);
    else
        strings_add(&names, world->home_name);
    char *list = strings_join(&names, ",");
    char *map = NULL;
    require(PMIx_generate_regex(list, &map), "make the map of nodes");
    infos_add(infos, PMIX_NODE_MAP, map, PMIX_REGEX);
    free(map);
    free(list);
    strings_clear(&names);
}

/* A node has the same id in all of an attempt's worlds. */
static size_t node_id(const struct hosted_world *world, int node)
{
    return (size_t)(world->layout.node_count > 1 ? node : world->home);
}

/* libpmix would otherwise number a spawned world's one node 0. */
static void add_home(struct infos infos, const struct hosted_world *world)
{
    struct infos home = infos_start();
    infos_add_count(home, PMIX_NODEID, (size_t)world->home);
    infos_add_text(home, PMIX_HOSTNAME, world->home_name);
    infos_add_list(infos, PMIX_NODE_INFO_ARRAY, home);
}

static void add_rank_map(struct infos infos, const struct layout *layout)
{
    struct buffer *ranks = xcalloc((size_t)layout->node_count, sizeof *ranks);
    for (size_t rank = 0; rank < layout->size; rank++) {
        struct buffer *list = &ranks[layout->tasks[rank].node];
        buffer_printf(list, "%s%zu", list->length ? "," : "", rank);
    }
    struct buffer lists = {0};
    for (int node = 0; node < layout->node_count; node++) {
        buffer_printf(&lists, "%s%s", node ? ";" : "", buffer_text(&ranks[node]));
        buffer_clear(&ranks[node]);
    }
    char *map = NULL;
    require(PMIx_generate_ppn(buffer_text(&lists), &map), "make the map of ranks");
    infos_add(infos, PMIX_PROC_MAP, map, PMIX_REGEX);
    free(map);
    buffer_clear(&lists);
    free(ranks);
}

/* Without a locality, Open MPI takes a rank to share no socket or cache with any other. */
static void add_locality(struct infos infos, const struct placed_task *task, const struct hardware *hardware)
{
    pmix_cpuset_t cpus = {.source = "hwloc", .bitmap = task->cpus ? task->cpus : hardware->unbound};
    char *text = NULL;
    if (PMIx_server_generate_locality_string(&cpus, &text) == PMIX_SUCCESS && text)
        infos_add_text(infos, PMIX_LOCALITY_STRING, text);
    free(text);
    text = NULL;
    if (task->cpus && PMIx_server_generate_cpuset_string(&cpus, &text) == PMIX_SUCCESS && text)
        infos_add_text(infos, PMIX_CPUSET, text);
    free(text);
}

static struct infos describe_rank(const struct hosted_world *world, size_t rank, size_t rank_in_program,
                                  const struct hardware *hardware)
{
    const struct placed_task *task = &world->layout.tasks[rank];
    uint16_t local_rank = (uint16_t)task->local_rank;
    uint16_t node_rank = (uint16_t)(world->first_node_rank + task->local_rank);
    struct infos infos = infos_start();
    infos_add_rank(infos, PMIX_RANK, rank); /* must be the first */
    infos_add_count(infos, PMIX_NODEID, node_id(world, task->node));
    infos_add_rank(infos, PMIX_GLOBAL_RANK, (size_t)world->first_task + rank);
    infos_add_rank(infos, PMIX_APP_RANK, rank_in_program);
    infos_add_count(infos, PMIX_APPNUM, (size_t)task->program);
    infos_add(infos, PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
    infos_add(infos, PMIX_NODE_RANK, &node_rank, PMIX_UINT16);
    if (task->node == world->node)
        add_locality(infos, task, hardware);
    return infos;
}

static struct infos describe_program(size_t number, const struct program *program)
{
    struct infos infos = infos_start();
    infos_add_count(infos, PMIX_APPNUM, number); /* must be the first */
    infos_add_count(infos, PMIX_APP_SIZE, program->size);
    infos_add_rank(infos, PMIX_APPLDR, program->leader);
    return infos;
}

static void add_ranks_and_programs(struct infos infos, const struct hosted_world *world,
                                   const struct hardware *hardware)
{
    struct program *programs = xcalloc(world->layout.size, sizeof *programs);
    for (size_t rank = 0; rank < world->layout.size; rank++) {
        struct program *program = &programs[world->layout.tasks[rank].program];
        if (program->size == 0)
            program->leader = rank;
        if (!is_distant(world, rank))
            infos_add_list(infos, PMIX_PROC_DATA, describe_rank(world, rank, program->size, hardware));
        program->size++;
    }
    size_t count = 0;
    for (; count < world->layout.size && programs[count].size; count++)
        infos_add_list(infos, PMIX_APP_INFO_ARRAY, describe_program(count, &programs[count]));
    infos_add_count(infos, PMIX_JOB_NUM_APPS, count);
    free(programs);
}

static void add_parent(struct infos infos, const struct hosted_world *world)
{
    pmix_proc_t parent;
    PMIX_LOAD_PROCID(&parent, world->parent, (pmix_rank_t)world->parent_rank);
    infos_add_flag(infos, PMIX_SPAWNED, true);
    infos_add(infos, PMIX_PARENT_ID, &parent, PMIX_PROC);
}

static void add_surroundings(struct infos infos, const struct hosted_world *world,
                             const struct hardware *hardware)
{
    infos_add_text(infos, PMIX_TMPDIR, world->folder);
    infos_add_text(infos, PMIX_NSDIR, world->folder);
    infos_add_flag(infos, PMIX_TDIR_RMCLEAN, true);
    infos_add_text(infos, PMIX_HWLOC_XML_V2, hardware->xml);
}

static struct infos list_world(const struct hosted_world *world, const struct hardware *hardware)
{
    const struct layout *layout = &world->layout;
    struct infos infos = infos_start();
    infos_add_text(infos, PMIX_JOBID, world->name);
    infos_add_count(infos, PMIX_JOB_SIZE, layout->size);
    infos_add_count(infos, PMIX_UNIV_SIZE, (size_t)world->universe_size);
    infos_add_count(infos, PMIX_MAX_PROCS, (size_t)world->universe_size);
    infos_add_count(infos, PMIX_NUM_NODES, (size_t)layout->node_count);
    infos_add_flag(infos, PMIX_NODE_OVERSUBSCRIBED, layout->oversubscribed);
    if (world->node != NOT_HERE)
        add_surroundings(infos, world, hardware);
    if (world->parent)
        add_parent(infos, world);
    if (layout->node_count == 1 && world->home != 0)
        add_home(infos, world);
    add_node_map(infos, world);
    add_rank_map(infos, layout);
    add_ranks_and_programs(infos, world, hardware);
    return infos;
}

/* libpmix's lists would copy each of these twice over, at 1.7 KB a time. */
static void describe_distant_rank(const struct hosted_world *world, size_t rank, struct distant_rank *room,
                                  pmix_info_t *entry)
{
    room->infos[0] = (pmix_info_t){PMIX_RANK, .value = {PMIX_PROC_RANK, {.rank = (pmix_rank_t)rank}}};
    room->infos[1] = (pmix_info_t){
        PMIX_NODEID,
        .value = {PMIX_UINT32, {.uint32 = (uint32_t)node_id(world, world->layout.tasks[rank].node)}}};
    room->array = (pmix_data_array_t){PMIX_INFO, COUNT_OF(room->infos), room->infos};
    *entry = (pmix_info_t){PMIX_PROC_DATA, .value = {PMIX_DATA_ARRAY, {.darray = &room->array}}};
}

struct description describe_world(const struct hosted_world *world, const struct hardware *hardware)
{
    struct description description = {.listed = infos_finish(list_world(world, hardware))};
    size_t distant_count = 0;
    for (size_t rank = 0; rank < world->layout.size; rank++)
        distant_count += is_distant(world, rank);
    description.count = description.listed.size;
    description.infos = xcalloc(description.count + distant_count, sizeof *description.infos);
    memcpy(description.infos, description.listed.array, description.count * sizeof *description.infos);
    struct distant_rank *room = description.distant = xcalloc(distant_count, sizeof *room);
    for (size_t rank = 0; rank < world->layout.size; rank++)
        if (is_distant(world, rank))
            describe_distant_rank(world, rank, room++, &description.infos[description.count++]);
    return description;
}

void description_clear(struct description *description)
{
    infos_free_array(&description->listed);
    free(description->infos);
    free(description->distant);
    *description = (struct description){0};
}
