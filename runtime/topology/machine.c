#include "runtime/topology/machine.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/topology/quota.h"

struct machine {
    hwloc_topology_t topology;
    hwloc_cpuset_t *cores; /* NULL when more are offered than exist */
    int core_count;
};

static void forget_cores(struct machine *machine)
{
    for (int i = 0; machine->cores && i < machine->core_count; i++)
        hwloc_bitmap_free(machine->cores[i]);
    free(machine->cores);
    machine->cores = NULL;
}

static int core_depth(const struct machine *machine)
{
    return hwloc_get_type_or_below_depth(machine->topology, HWLOC_OBJ_CORE);
}

static int real_core_count(const struct machine *machine)
{
    return (int)hwloc_get_nbobjs_by_depth(machine->topology, core_depth(machine));
}

/* Deals the first `real` cores, in order, into `offered` shares. */
static void deal_cores(struct machine *machine, int real, int offered)
{
    forget_cores(machine);
    machine->core_count = offered;
    machine->cores = xcalloc((size_t)offered, sizeof *machine->cores);
    for (int i = 0; i < offered; i++)
        machine->cores[i] = must(hwloc_bitmap_alloc());
    for (int i = 0; i < real; i++) {
        hwloc_cpuset_t share = machine->cores[(long)i * offered / real];
        hwloc_bitmap_or(share, share,
                        hwloc_get_obj_by_depth(machine->topology, core_depth(machine), i)->cpuset);
    }
}

/* hwloc loads its plug-ins, which takes milliseconds, unless this variable says otherwise. */
static struct machine *create_without_plugins(void)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    struct machine *machine = xcalloc(1, sizeof *machine);
    bool chosen = getenv(variable);
    setenv(variable, "", 0);
    must(hwloc_topology_init(&machine->topology) < 0 ? NULL : machine);
    if (!chosen)
        unsetenv(variable);
    return machine;
}

struct machine *machine_discover(struct error *error)
{
    struct machine *machine = create_without_plugins();
    hwloc_topology_t topology = machine->topology;
    /* This back end visits every CPU, and adds nothing that placement uses. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_cpuset_t allowed = must(hwloc_bitmap_alloc());
    bool failed = hwloc_topology_load(topology) < 0 ||
                  hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) < 0 ||
                  (!hwloc_bitmap_isincluded(hwloc_topology_get_topology_cpuset(topology), allowed) &&
                   hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) < 0);
    if (failed)
        error_format(error, "cannot read this machine's topology: %s", strerror(errno));
    hwloc_bitmap_free(allowed);
    if (failed) {
        machine_destroy(machine);
        return NULL;
    }
    int real = real_core_count(machine);
    int quota = quota_cores();
    deal_cores(machine, real, quota > 0 && quota < real ? quota : real);
    return machine;
}

struct machine *machine_describe(const char *file_or_text, struct error *error)
{
    struct machine *machine = create_without_plugins();
    bool is_file = access(file_or_text, F_OK) == 0;
    if ((is_file ? hwloc_topology_set_xml : hwloc_topology_set_synthetic)(machine->topology, file_or_text) <
            0 ||
        hwloc_topology_load(machine->topology) < 0) {
        error_format(error,
                     is_file ? "%s is not an hwloc XML topology: write one with \"lstopo FILE.xml\""
                             : "\"%s\" is neither a file nor a description like \"package:2 core:8 pu:2\"",
                     file_or_text);
        machine_destroy(machine);
        return NULL;
    }
    deal_cores(machine, real_core_count(machine), real_core_count(machine));
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    forget_cores(machine);
    hwloc_topology_destroy(machine->topology);
    free(machine);
}

void machine_offer(struct machine *machine, int cores)
{
    if (cores <= real_core_count(machine)) {
        deal_cores(machine, cores, cores);
    } else {
        forget_cores(machine);
        machine->core_count = cores;
    }
}

int machine_core_count(const struct machine *machine)
{
    return machine->core_count;
}

hwloc_const_cpuset_t machine_core(const struct machine *machine, int core)
{
    return machine->cores ? machine->cores[core] : NULL;
}
