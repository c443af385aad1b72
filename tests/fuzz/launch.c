/* Parts: a direct launch's arguments, between spaces, and its host file or rank file. A launch that is sound
 * is placed on an imagined machine. */
#include "launcher/launch_map.h"
#include "launcher/session.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>

/* Larger launches only make the target slow. */
#define MOST_PLACED 256

FORM(job_spec, job_spec_clear)

/* The real one would bring the whole of a session with it. */
const struct option_spec state_option_table[] = {{0}};

static struct error error;

static bool is_small(const struct launch *launch, const struct launch_map *map)
{
    int64_t size = step_spec_tasks(launch->job.steps) + launch->job.steps->placement.per_object;
    for (size_t i = 0; i < map->used; i++)
        size += 1 + host_slots(&map->hosts.items[i]);
    for (size_t i = 0; i < launch->where.per_node_count; i++)
        size += launch->where.per_node[i];
    return size <= MOST_PLACED;
}

static void require_sound_layout(const struct step_spec *step, const struct machine *machine)
{
    const struct layout *layout = &step->layout;
    int *ranks = xcalloc((size_t)layout->node_count, sizeof *ranks);
    hwloc_cpuset_t allowed = machine_allowed_cpus(machine);
    REQUIRE(layout->size > 0);
    REQUIRE(step->program_count > 1 || !step->programs->tasks ||
            layout->size == (size_t)step->programs->tasks);
    for (const struct placed_task *task = layout->tasks; task < layout->tasks + layout->size; task++) {
        REQUIRE(task->node < layout->node_count && task->local_rank == ranks[task->node]++);
        REQUIRE(task->cores > 0 && (size_t)task->program < step->program_count);
        REQUIRE(!task->cpus ||
                (!hwloc_bitmap_iszero(task->cpus) && hwloc_bitmap_isincluded(task->cpus, allowed)));
    }
    hwloc_bitmap_free(allowed);
    free(ranks);
}

static bool place_launch(struct launch *launch, const struct machine *machine)
{
    struct launch_map map = {0};
    bool is_placed = launch_map_gather(&map, launch, &error) == 0 && is_small(launch, &map) &&
                     launch_map_place_alike(&map, launch, machine, &error) == 0;
    if (is_placed) {
        require_sound_layout(launch->job.steps, machine);
        require_round_trip(&job_spec_form, &launch->job);
    }
    launch_map_clear(&map);
    return is_placed;
}

static bool run(const struct buffer *input)
{
    static struct machine *machine;
    if (!machine)
        machine = must(machine_describe("package:2 numa:1 l3:2 core:2 pu:2", &error));
    struct parts parts = parts_split(input);
    struct strings words = {0};
    strings_add(&words, "exec");
    strings_split(&words, parts.of[0].data, " ");
    /* So that no enclosing allocation is asked anything. */
    char **own = environ;
    environ = (char *[]){"A=1", NULL};
    files_hold(&parts.of[1]);
    struct launch launch;
    bool as_mpirun = parts.of[2].length > 0;
    bool is_placed =
        launch_parse(&launch, as_mpirun, words.items + 1) == PARSE_GO_ON && place_launch(&launch, machine);
    files_hold(NULL);
    environ = own;
    launch_clear(&launch);
    strings_clear(&words);
    parts_clear(&parts);
    return is_placed;
}

static void sow(void)
{
    seed_text(ACCEPTED, "-np 2 -H a:2,b -x A -genv B 2 --mca c d --timeout=5 -l -K1 x : -n 1 -wdir w -- y :");
    seed_text(ACCEPTED, "--map-by ppr:1:numa:PE=2 --rank-by span --bind-to core --report-bindings x");
    seed_text(ACCEPTED, "-n 9 --map-by l3cache:SPAN:OVERSUBSCRIBE --bind-to hwthread --use-hwthread-cpus x");
    seed_text(ACCEPTED, "--cpu-list 0:1-2;1:* --ntasks 2 --stdin all --grace 1s --output-filename o x");
    seed_text(ACCEPTED, "--local-nodes 2 --nodes 2 --ntasks-per-node 2 --cpus-per-task 2 --node-memory 1G x");
    seed_text(ACCEPTED, "--world w --world-size 4 --rank-offset 2 -n 2 --on-failure ignore --pty x");
    seed_text(ACCEPTED, "-hostfile f -N 2 x" NEXT_PART "a slots=2\nb:2 max_slots=4" NEXT_PART "mpirun");
    seed_text(ACCEPTED, "-H a,b -rankfile f x" NEXT_PART "rank 1=a slot=1:0-2\nrank 0=+n1 slot=1,3-5");
    seed_text(REFUSED, "-c 2 --gpus-per-task 1 x");
}

const struct target launch_target = {"launch", run, sow};
