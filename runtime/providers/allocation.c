#include "runtime/providers/allocation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/providers/host_names.h"
#include "runtime/providers/processes.h"
#include "runtime/providers/schedulers.h"
#include "runtime/topology/request.h"

const char *scheduler_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int scheduler_add_hosts(struct allocation *allocation, const char *source, const char *list,
                        struct error *error)
{
    struct strings names = {0};
    int result = hostlist_expand(list, &names, error);
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = host_name_check(allocation_add(allocation, names.items[i])->name, error);
    strings_clear(&names);
    if (result == 0 && allocation->host_count > MOST_HOSTS)
        result = error_set(error, "there are more than the limit of %d hosts", MOST_HOSTS);
    return result < 0 ? error_set(error, "%s: %s", source, error->text) : 0;
}

bool allocation_is_step(void)
{
    const char *names = scheduler_variable(HOSTS_VARIABLE);
    return names && strchr(names, ',') && scheduler_variable(AGENT_VARIABLE);
}

/* The names are the nodes' own, whatever they hold, so they are not read as a host list. */
static void find_step(struct allocation *allocation)
{
    struct strings names = {0};
    strings_split(&names, getenv(HOSTS_VARIABLE), ",");
    for (size_t i = 0; i < names.count; i++)
        allocation_add(allocation, names.items[i]);
    allocation->provider = PROVIDER_STEP;
    strings_clear(&names);
}

/* Either one's variables are inherited by the other's jobs, so only the ancestors tell which is inside. */
static bool is_flux_inside_slurm(void)
{
    return ancestor_nearest((const char *[]){"flux-broker", "flux-shell", "slurmstepd", "salloc", NULL}) < 2;
}

static int find_scheduled(struct allocation *allocation, struct error *error)
{
    bool in_slurm = scheduler_variable("SLURM_JOB_NODELIST") || scheduler_variable("SLURM_NODELIST") ||
                    scheduler_variable("SLURM_HET_SIZE");
    int result = 0;
    if (scheduler_variable("FLUX_URI") && (!in_slurm || is_flux_inside_slurm()))
        result = flux_find(allocation, error);
    else if (in_slurm)
        result = slurm_find(allocation, error);
    else if (scheduler_variable("PBS_NODEFILE"))
        result = pbs_find(allocation, error);
    else if (scheduler_variable("LSB_MCPU_HOSTS") || scheduler_variable("LSB_DJOB_HOSTFILE"))
        result = lsf_find(allocation, error);
    if (result < 0)
        return error_set(
            error,
            "%s; if this is not inside that allocation, unset its variables or name hosts with --hosts",
            error->text);
    return 0;
}

int allocation_find(struct allocation *allocation, struct error *error)
{
    if (allocation_is_step())
        find_step(allocation);
    else if (!scheduler_variable("MUSTER_MARK") && find_scheduled(allocation, error) < 0)
        return -1;
    if (allocation->host_count == 0)
        allocation_add(allocation, host_name());
    allocation_keep(allocation, allocation->host_count);
    return 0;
}

/* Jobs inherit the variables of whatever submitted them, so the nearest starter among the ancestors decides.
 * With none in sight, as in a container, the first does. */
int64_t allocation_own_index(void)
{
    static const struct {
        const char *variable;
        const char *starter;
        int64_t first;
    } sources[] = {
        {"JOB_COMPLETION_INDEX", "containerd-shim", 0},
        {"FLUX_TASK_RANK", "flux-shell", 0},
        {"SLURM_NODEID", "slurmstepd", 0},
        {"PBS_NODENUM", "pbs_mom", 0},
        {"LSF_PM_TASKID", "res", 1},
    };
    const char *starters[COUNT_OF(sources) + 1] = {0};
    int64_t indices[COUNT_OF(sources)] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *text = getenv(sources[i].variable);
        int64_t number;
        if (text && number_parse(text, sources[i].first, INT32_MAX, &number, &(struct error){0}) == 0) {
            indices[count] = number - sources[i].first;
            starters[count++] = sources[i].starter;
        }
    }
    size_t nearest = count > 1 ? ancestor_nearest(starters) : 0;
    return indices[nearest < count ? nearest : 0];
}

int64_t scheduler_ms_until(int64_t end_s)
{
    return MAX(1, (end_s - time(NULL)) * 1000);
}

int64_t allocation_time_left_ms(bool may_ask)
{
    bool in_slurm = scheduler_variable("SLURM_JOB_ID");
    int64_t left_ms = 0;
    if (may_ask && scheduler_variable("FLUX_URI") && (!in_slurm || is_flux_inside_slurm()))
        left_ms = flux_time_left_ms();
    if (left_ms == 0)
        left_ms = in_slurm ? slurm_time_left_ms(may_ask) : pbs_time_left_ms();
    return left_ms;
}

struct allotted_host *allocation_add(struct allocation *allocation, const char *name)
{
    struct allotted_host *host = ARRAY_PUSH(allocation->hosts, allocation->host_count);
    *host = (struct allotted_host){.name = xstrdup(name)};
    return host;
}

static bool is_only_this_machine(const struct allocation *allocation)
{
    if (allocation->host_count != 1)
        return false;
    switch (allocation->provider) {
    case PROVIDER_SHELL:
        return allocation->hosts->is_local;
    case PROVIDER_SLURM:
        return slurm_is_here(allocation->hosts->name);
    case PROVIDER_FLUX:
        return host_is_this_machine(allocation->hosts->name, false);
    default:
        return false;
    }
}

void allocation_keep(struct allocation *allocation, size_t count)
{
    while (allocation->host_count > count) {
        struct allotted_host *host = &allocation->hosts[--allocation->host_count];
        free(host->name);
        free(host->user);
    }
    if (is_only_this_machine(allocation))
        allocation->provider = PROVIDER_HERE;
}

void allocation_transfer(struct wire *wire, struct allocation *allocation)
{
    WIRE_BOUNDED(wire, allocation->provider, PROVIDER_COUNT);
    WIRE_ARRAY(wire, allocation->hosts, allocation->host_count);
    for (size_t i = 0; i < allocation->host_count; i++) {
        struct allotted_host *host = &allocation->hosts[i];
        wire_text(wire, &host->name);
        wire_check(wire, host->name);
        wire_text(wire, &host->user);
        wire_bool(wire, &host->is_local);
        WIRE_BOUNDED(wire, host->slots, MOST_TASKS + 1);
        WIRE_BOUNDED(wire, host->cores, MOST_CORES + 1);
        WIRE_BOUNDED(wire, host->part, MOST_HOSTS);
    }
    wire_strings(wire, &allocation->shell);
}

void allocation_clear(struct allocation *allocation)
{
    allocation_keep(allocation, 0);
    free(allocation->hosts);
    strings_clear(&allocation->shell);
    *allocation = (struct allocation){0};
}
