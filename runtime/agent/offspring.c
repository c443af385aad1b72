/* The worlds that an attempt's tasks spawn. Each is described as a small direct launch, so that its tasks
 * start as any others do. */
#include "runtime/agent/internal.h"

#include <utlist.h>

struct offspring {
    struct attempt_facts facts;
    /* These two borrow all but the programs from the attempt's own. */
    struct job_spec job;
    struct step_spec step;
    int first_task;
    size_t unended;
    struct offspring *next;
};

const struct attempt_facts *offspring_locate(const struct local_attempt *attempt, int task, int *rank)
{
    const struct offspring *offspring = attempt->tasks[task].offspring;
    *rank = offspring ? task - offspring->first_task : task;
    return offspring ? &offspring->facts : &attempt->facts;
}

/* A program starts from its spawner's folder and settings, and what the request says overrides those. */
static int inherit(const struct local_attempt *attempt, struct spawn_request *request, struct error *error)
{
    int rank;
    const struct attempt_facts *facts = offspring_locate(attempt, request->task, &rank);
    struct command spawner = {0};
    int result = command_build(&spawner, facts, rank, error);
    for (size_t i = 0; result == 0 && i < request->program_count; i++)
        spawn_program_inherit(&request->programs[i], &spawner.chosen, spawner.workdir);
    command_clear(&spawner);
    return result;
}

hwloc_cpuset_t attempt_cpus(const struct start_order *order)
{
    hwloc_cpuset_t cpus = NULL;
    for (size_t rank = 0; rank < order->layout.size; rank++) {
        const struct placed_task *task = &order->layout.tasks[rank];
        if (task->node != order->node || !task->cpus)
            continue;
        cpus = cpus ? cpus : must(hwloc_bitmap_alloc());
        hwloc_bitmap_or(cpus, cpus, task->cpus);
    }
    return cpus;
}

static size_t attempt_cores(const struct start_order *order)
{
    size_t cores = 0;
    for (size_t rank = 0; rank < order->layout.size; rank++)
        if (order->layout.tasks[rank].node == order->node)
            cores += (size_t)order->layout.tasks[rank].cores;
    return cores;
}

/* Worlds come and go while the first one keeps its binding, so the kernel shares the cores out. */
static void lay_out(const struct local_attempt *attempt, const struct spawn_request *request,
                    struct layout *layout)
{
    const struct start_order *order = &attempt->facts.order;
    hwloc_cpuset_t cpus = attempt_cpus(order);
    for (size_t program = 0; program < request->program_count; program++) {
        for (int i = 0; i < request->programs[program].tasks; i++) {
            struct placed_task task = {.program = (int)program, .local_rank = (int)layout->size, .cores = 1};
            task.cpus = cpus ? must(hwloc_bitmap_dup(cpus)) : NULL;
            *ARRAY_PUSH(layout->tasks, layout->size) = task;
        }
    }
    hwloc_bitmap_free(cpus);
    size_t running = (size_t)attempt->live_tasks + attempt->task_count - attempt->unstarted + layout->size;
    layout->node_count = 1;
    layout->oversubscribed = order->layout.oversubscribed || running > attempt_cores(order);
}

/* Takes the request's programs. */
static struct offspring *create(struct local_attempt *attempt, struct spawn_request *request)
{
    struct offspring *offspring = xcalloc(1, sizeof *offspring);
    struct attempt_facts *facts = &offspring->facts;
    *facts = attempt->facts;
    facts->job = &offspring->job;
    facts->step = &offspring->step;
    /* The name stays the attempt's, by which its strays are known. */
    facts->order =
        (struct start_order){.world = attempt->facts.order.world, .holding = attempt->facts.order.holding};
    lay_out(attempt, request, &facts->order.layout);
    facts->local_size = (int)facts->order.layout.size;
    offspring->job = *attempt->facts.job;
    offspring->job.direct = true;
    offspring->step = *attempt->facts.step;
    offspring->step.programs = request->programs;
    offspring->step.program_count = request->program_count;
    request->programs = NULL;
    request->program_count = 0;
    offspring->first_task = (int)attempt->task_count;
    offspring->unended = facts->order.layout.size;
    LL_PREPEND(attempt->offspring, offspring);
    return offspring;
}

void offspring_destroy(struct local_attempt *attempt, struct offspring *offspring)
{
    LL_DELETE(attempt->offspring, offspring);
    world_destroy(offspring->facts.world);
    layout_clear(&offspring->facts.order.layout);
    spawn_request_clear(&(struct spawn_request){.programs = offspring->step.programs,
                                                .program_count = offspring->step.program_count});
    free(offspring);
}

static int check_room(const struct local_attempt *attempt, const struct spawn_request *request,
                      struct error *error)
{
    if (attempt->signal || !attempt->tasks[request->task].alive)
        return error_set(error, "its task is ending");
    if (attempt->task_count + (size_t)spawn_request_tasks(request) > MOST_TASKS)
        return error_set(error, "one attempt can start at most %d tasks", MOST_TASKS);
    return 0;
}

struct world *offspring_spawn(void *context, struct spawn_request *request, struct error *error)
{
    struct local_attempt *attempt = context;
    if (check_room(attempt, request, error) < 0 || inherit(attempt, request, error) < 0)
        return NULL;
    struct offspring *offspring = create(attempt, request);
    struct attempt_facts *facts = &offspring->facts;
    facts->world =
        world_create_spawned(attempt->facts.world, &facts->order.layout, offspring->first_task, error);
    if (!facts->world) {
        offspring_destroy(attempt, offspring);
        return NULL;
    }
    attempt_add_tasks(attempt, offspring, facts->local_size);
    return facts->world;
}

void offspring_task_ended(struct local_attempt *attempt, int task)
{
    struct offspring *offspring = attempt->tasks[task].offspring;
    attempt->tasks[task].offspring = NULL;
    if (offspring && --offspring->unended == 0)
        offspring_destroy(attempt, offspring);
}
