#include "runtime/topology/machine.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/topology/cores.h"
#include "runtime/topology/quota.h"

struct machine {
    struct cores real;
    struct cores offered; /* empty when more are offered than exist */
    int core_count;
};

/* Deals the first `real` cores, in order, into `offered` shares. */
static void deal_cores(struct machine *machine, size_t real, size_t offered)
{
    cores_clear(&machine->offered);
    machine->core_count = (int)offered;
    for (size_t i = 0; i < offered; i++)
        *ARRAY_PUSH(machine->offered.threads, machine->offered.count) = must(hwloc_bitmap_alloc());
    for (size_t i = 0; i < real; i++) {
        hwloc_cpuset_t share = machine->offered.threads[i * offered / real];
        hwloc_bitmap_or(share, share, machine->real.threads[i]);
    }
}

struct machine *machine_discover(struct error *error)
{
    struct machine *machine = xcalloc(1, sizeof *machine);
    if (cores_discover(&machine->real, error) < 0) {
        free(machine);
        return NULL;
    }
    size_t real = machine->real.count;
    size_t quota = (size_t)quota_cores();
    deal_cores(machine, real, quota > 0 && quota < real ? quota : real);
    return machine;
}

/* hwloc loads its plug-ins, which takes milliseconds, unless this variable says otherwise. */
static hwloc_topology_t topology_without_plugins(void)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    hwloc_topology_t topology = NULL;
    bool chosen = getenv(variable);
    setenv(variable, "", 0);
    hwloc_topology_init(&topology);
    if (!chosen)
        unsetenv(variable);
    return must(topology);
}

struct machine *machine_describe(const char *file_or_text, struct error *error)
{
    hwloc_topology_t topology = topology_without_plugins();
    bool is_file = access(file_or_text, F_OK) == 0;
    if ((is_file ? hwloc_topology_set_xml : hwloc_topology_set_synthetic)(topology, file_or_text) < 0 ||
        hwloc_topology_load(topology) < 0) {
        error_format(error,
                     is_file ? "%s is not an hwloc XML topology: write one with \"lstopo FILE.xml\""
                             : "\"%s\" is neither a file nor a description like \"package:2 core:8 pu:2\"",
                     file_or_text);
        hwloc_topology_destroy(topology);
        return NULL;
    }
    struct machine *machine = xcalloc(1, sizeof *machine);
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));)
        *ARRAY_PUSH(machine->real.threads, machine->real.count) = must(hwloc_bitmap_dup(core->cpuset));
    hwloc_topology_destroy(topology);
    deal_cores(machine, machine->real.count, machine->real.count);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    cores_clear(&machine->real);
    cores_clear(&machine->offered);
    free(machine);
}

void machine_offer(struct machine *machine, int cores)
{
    size_t bound = (size_t)cores <= machine->real.count ? (size_t)cores : 0;
    deal_cores(machine, bound, bound);
    machine->core_count = cores;
}

int machine_core_count(const struct machine *machine)
{
    return machine->core_count;
}

hwloc_const_cpuset_t machine_core(const struct machine *machine, int core)
{
    return machine->offered.count ? machine->offered.threads[core] : NULL;
}
