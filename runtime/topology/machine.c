#include "runtime/topology/machine.h"

#include <stdlib.h>

#include "runtime/topology/hardware.h"
#include "runtime/topology/quota.h"

struct machine {
    struct cores real;
    struct cores offered; /* empty when more are offered than exist */
    int core_count;
    int64_t memory_bytes;
    struct gpus gpus;
    hwloc_topology_t topology; /* NULL with DETAIL_CORES */
    bool is_described;
};

/* Deals the first `real` cores, in order, into `offered` shares. A share lies where its first core does. */
static void deal_cores(struct machine *machine, size_t real, size_t offered)
{
    cores_clear(&machine->offered);
    machine->core_count = (int)offered;
    for (size_t i = 0; i < real; i++) {
        const struct core *core = &machine->real.items[i];
        if (i * offered / real == machine->offered.count) {
            struct core *fresh = ARRAY_PUSH(machine->offered.items, machine->offered.count);
            *fresh = *core;
            fresh->threads = must(hwloc_bitmap_alloc());
        }
        hwloc_cpuset_t share = machine->offered.items[machine->offered.count - 1].threads;
        hwloc_bitmap_or(share, share, core->threads);
    }
}

static int add_detail(struct machine *machine, enum detail detail, struct error *error)
{
    if (detail == DETAIL_CORES)
        return 0;
    machine->topology = hardware_discover(detail == DETAIL_DEVICES, error);
    return machine->topology ? hardware_locate_cores(machine->topology, &machine->real, error) : -1;
}

struct machine *machine_discover(enum detail detail, struct error *error)
{
    struct machine *machine = xcalloc(1, sizeof *machine);
    if (cores_discover(&machine->real, error) < 0 || add_detail(machine, detail, error) < 0) {
        machine_destroy(machine);
        return NULL;
    }
    size_t real = machine->real.count;
    size_t quota = (size_t)quota_cores();
    deal_cores(machine, real, quota > 0 && quota < real ? quota : real);
    return machine;
}

struct machine *machine_describe(const char *file_or_text, struct error *error)
{
    struct machine *machine = xcalloc(1, sizeof *machine);
    machine->is_described = true;
    machine->topology = hardware_describe(file_or_text, error);
    if (machine->topology)
        hardware_list_cores(machine->topology, &machine->real);
    if (!machine->topology || hardware_locate_cores(machine->topology, &machine->real, error) < 0) {
        machine_destroy(machine);
        return NULL;
    }
    deal_cores(machine, machine->real.count, machine->real.count);
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    cores_clear(&machine->real);
    cores_clear(&machine->offered);
    gpus_clear(&machine->gpus);
    free(machine);
}

void machine_offer(struct machine *machine, int cores)
{
    size_t bound = (size_t)cores <= machine->real.count ? (size_t)cores : 0;
    deal_cores(machine, bound, bound);
    machine->core_count = cores;
}

void machine_offer_memory(struct machine *machine, int64_t bytes)
{
    machine->memory_bytes = bytes;
}

int64_t machine_memory_bytes(const struct machine *machine)
{
    return machine->memory_bytes;
}

void machine_offer_gpus(struct machine *machine, const struct strings *env)
{
    gpus_clear(&machine->gpus);
    gpus_find(&machine->gpus, machine->topology, !machine->is_described, env);
}

int machine_core_count(const struct machine *machine)
{
    return machine->core_count;
}

const struct core *machine_core(const struct machine *machine, int core)
{
    return machine->offered.count ? &machine->offered.items[core] : NULL;
}

hwloc_cpuset_t machine_allowed_cpus(const struct machine *machine)
{
    hwloc_cpuset_t cpus = must(hwloc_bitmap_alloc());
    for (size_t i = 0; i < machine->real.count; i++)
        hwloc_bitmap_or(cpus, cpus, machine->real.items[i].threads);
    return cpus;
}

bool machine_has_level(const struct machine *machine, enum level level)
{
    return !machine->topology || hardware_has_level(machine->topology, level);
}

const struct gpus *machine_gpus(const struct machine *machine)
{
    return &machine->gpus;
}
