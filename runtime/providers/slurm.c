/* A Slurm job's nodes, from the variables that sbatch and salloc set. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/providers/errand.h"
#include "runtime/providers/host_names.h"
#include "runtime/providers/processes.h"
#include "runtime/providers/schedulers.h"
#include "runtime/topology/request.h"

/* Higher numbers stand for the batch script, salloc's shell and the like. */
#define LAST_STEP_ID 0xfffffff0
#define MOST_COMPONENTS 128
#define WHOLE_JOB (-1)
/* Slurm has a job with no limit end a year after its start. */
#define UNLIMITED_MS (INT64_C(300) * 24 * 3600 * 1000)

bool slurm_is_here(const char *name)
{
    const char *own = scheduler_variable("SLURMD_NODENAME");
    return own ? strcmp(own, name) == 0 : host_is_this_machine(name, false);
}

static const char *component_variable(const char *name, int component)
{
    if (component == WHOLE_JOB)
        return scheduler_variable(name);
    char *longer = xasprintf("%s_HET_GROUP_%d", name, component);
    const char *value = scheduler_variable(longer);
    free(longer);
    return value;
}

/* A job that was submitted from inside a step inherits that step's id. */
static bool is_in_step(const char *job)
{
    const char *step = scheduler_variable("SLURM_STEP_ID");
    if (!step || number_parse(step, 0, LAST_STEP_ID, &(int64_t){0}, &(struct error){0}) < 0)
        return false;
    char *script = xasprintf("slurmstepd: [%s.batch", job);
    size_t nearest = ancestor_nearest((const char *[]){script, "salloc", "slurmstepd", NULL});
    free(script);
    return nearest >= 2;
}

/* Gives `*counts`, to free, one for each of `hosts`, or leaves it NULL if the variable is not set. */
static int read_counts(const char *name, int component, size_t hosts, int **counts, struct error *error)
{
    const char *text = component_variable(name, component);
    size_t count = 0;
    if (text && hostlist_counts(text, counts, &count, error) < 0)
        return error_set(error, "%s: %s", name, error->text);
    if (text && count != hosts)
        return error_set(error, "%s=%.200s is not for the %zu hosts of SLURM_JOB_NODELIST", name, text,
                         hosts);
    return 0;
}

/* Slurm sets a count of tasks for each node even if none was asked for. */
static bool asked_for_tasks(int component)
{
    static const char *const signs[] = {"SLURM_NTASKS",          "SLURM_NTASKS_PER_NODE",
                                        "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_SOCKET",
                                        "SLURM_NTASKS_PER_GPU",  "SLURM_CPUS_PER_TASK"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (component_variable(signs[i], component))
            return true;
    return false;
}

bool slurm_gpus_are_not_by_node(int component)
{
    static const char *const signs[] = {"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU"};
    /* A job with no GPUs may have inherited those variables, but on its own node Slurm removes this one. */
    if (component == 0 && scheduler_variable("SLURMD_NODENAME") && !scheduler_variable("SLURM_GPUS_ON_NODE"))
        return false;
    if (!scheduler_variable("SLURM_HET_SIZE"))
        component = WHOLE_JOB;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *count = component_variable(signs[i], component);
        if (count && strcmp(count, "0") != 0)
            return true;
    }
    const char *resources = component_variable("SLURM_TRES_PER_TASK", component);
    return resources && strstr(resources, "gpu");
}

static int add_component(struct allocation *allocation, int component, struct error *error)
{
    const char *list = component_variable("SLURM_JOB_NODELIST", component);
    list = list ? list : component_variable("SLURM_NODELIST", component);
    if (!list)
        return error_set(error, "SLURM_JOB_NODELIST_HET_GROUP_%d is not set", component);
    size_t first = allocation->host_count;
    if (scheduler_add_hosts(allocation, "SLURM_JOB_NODELIST", list, error) < 0)
        return -1;
    size_t count = allocation->host_count - first;
    int *cpus = NULL;
    int *tasks = NULL;
    int result = read_counts("SLURM_JOB_CPUS_PER_NODE", component, count, &cpus, error);
    if (result == 0 && asked_for_tasks(component))
        result = read_counts("SLURM_TASKS_PER_NODE", component, count, &tasks, error);
    for (size_t i = 0; i < count && result == 0; i++) {
        struct allotted_host *host = &allocation->hosts[first + i];
        host->part = MAX(component, 0);
        host->cores = cpus ? MIN(cpus[i], MOST_CORES) : 0;
        host->slots = tasks ? MIN(tasks[i], MOST_TASKS) : 0;
    }
    free(cpus);
    free(tasks);
    return result;
}

int slurm_find(struct allocation *allocation, struct error *error)
{
    const char *job = scheduler_variable("SLURM_JOB_ID");
    /* Without it, srun would ask for a new job. */
    if (!job)
        return error_set(error, "Slurm's variables list nodes, but SLURM_JOB_ID is not set");
    if (is_in_step(job)) {
        const char *cpus = scheduler_variable("SLURM_CPUS_ON_NODE");
        int64_t cores = 0;
        if (cpus && number_parse(cpus, 1, MOST_CORES, &cores, error) < 0)
            return error_set(error, "SLURM_CPUS_ON_NODE: %s", error->text);
        allocation_add(allocation, host_name())->cores = (int)cores;
        return 0;
    }
    allocation->provider = PROVIDER_SLURM;
    const char *size = scheduler_variable("SLURM_HET_SIZE");
    int64_t components;
    if (!size)
        return add_component(allocation, WHOLE_JOB, error);
    if (number_parse(size, 1, MOST_COMPONENTS, &components, error) < 0)
        return error_set(error, "SLURM_HET_SIZE: %s", error->text);
    for (int component = 0; component < components; component++)
        if (add_component(allocation, component, error) < 0)
            return -1;
    return 0;
}

/* squeue writes [[DAYS-]HOURS:]MINUTES:SECONDS, or a word such as UNLIMITED. */
static int64_t ask_time_left_ms(void)
{
    struct buffer answer = {0};
    char *job = xasprintf("--jobs=%s", scheduler_variable("SLURM_JOB_ID"));
    int result =
        errand_ask((char *[]){"squeue", "--noheader", "--format=%L", job, NULL}, &answer, &(struct error){0});
    const char *text = buffer_text(&answer);
    bool has_hours = strchr(text, ':') != strrchr(text, ':');
    char *clock = xasprintf("%s%.*s", has_hours ? "" : "0:", (int)strcspn(text, "\n"), text);
    int64_t left_ms = 0;
    bool is_known = result == 0 && duration_parse(clock, &left_ms, &(struct error){0}) == 0;
    free(clock);
    free(job);
    buffer_clear(&answer);
    return is_known ? MAX(left_ms, 1) : 0;
}

int64_t slurm_time_left_ms(bool may_ask)
{
    const char *end = scheduler_variable("SLURM_JOB_END_TIME");
    int64_t end_s;
    if (!end || number_parse(end, 1, INT64_MAX / 1000, &end_s, &(struct error){0}) < 0)
        return may_ask ? ask_time_left_ms() : 0;
    int64_t left_ms = scheduler_ms_until(end_s);
    return left_ms < UNLIMITED_MS ? left_ms : 0;
}
