#include "runtime/topology/machine.h"

#include <stdlib.h>

#include "runtime/base/hash.h"
#include "runtime/topology/cpuset.h"
#include "runtime/topology/hardware.h"
#include "runtime/topology/quota.h"
#include "runtime/topology/request.h"

struct machine {
    struct cores real;
    struct cores offered; /* empty when more are offered than exist */
    int core_count;
    int64_t memory_bytes;
    struct gpus gpus;
    hwloc_cpuset_t allowed;
    bool lacks[LEVEL_COUNT];
    hwloc_topology_t topology; /* NULL with DETAIL_CORES, and once it has been transferred */
    bool is_described;
};

/* Deals `real` cores from `first` on, in order, into `offered` shares. A share lies where its first core
 * does. */
static void deal_cores(struct machine *machine, size_t first, size_t real, size_t offered)
{
    cores_clear(&machine->offered);
    machine->core_count = (int)offered;
    for (size_t i = 0; i < real; i++) {
        const struct core *core = &machine->real.items[first + i];
        if (i * offered / real == machine->offered.count) {
            struct core *fresh = ARRAY_PUSH(machine->offered.items, machine->offered.count);
            *fresh = *core;
            fresh->threads = must(hwloc_bitmap_alloc());
        }
        hwloc_cpuset_t share = machine->offered.items[machine->offered.count - 1].threads;
        hwloc_bitmap_or(share, share, core->threads);
    }
}

static void summarize(struct machine *machine)
{
    machine->allowed = must(hwloc_bitmap_alloc());
    for (size_t i = 0; i < machine->real.count; i++)
        hwloc_bitmap_or(machine->allowed, machine->allowed, machine->real.items[i].threads);
    for (enum level level = 0; machine->topology && level < LEVEL_COUNT; level++)
        machine->lacks[level] = !hardware_has_level(machine->topology, level);
}

static int add_detail(struct machine *machine, enum detail detail, struct error *error)
{
    if (detail == DETAIL_CORES)
        return 0;
    machine->topology = hardware_discover(detail == DETAIL_DEVICES && gpus_may_exist(), error);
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
    summarize(machine);
    deal_cores(machine, 0, real, quota > 0 && quota < real ? quota : real);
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
    summarize(machine);
    deal_cores(machine, 0, machine->real.count, machine->real.count);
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
    hwloc_bitmap_free(machine->allowed);
    free(machine);
}

static void transfer_offer(struct wire *wire, struct machine *machine)
{
    WIRE_BOUNDED(wire, machine->core_count, MOST_CORES + 1);
    wire_int64(wire, &machine->memory_bytes);
    struct cores *cores = &machine->offered;
    WIRE_ARRAY(wire, cores->items, cores->count);
    wire_check(wire, machine->core_count > 0 && machine->memory_bytes >= 0 &&
                         (cores->count == 0 || cores->count == (size_t)machine->core_count));
    for (size_t i = 0; i < cores->count; i++) {
        cpuset_transfer(wire, &cores->items[i].threads);
        wire_check(wire, cores->items[i].threads);
        for (enum level level = 0; level < LEVEL_CORE; level++)
            wire_int(wire, &cores->items[i].within[level]);
    }
    gpus_transfer(wire, &machine->gpus);
}

void machine_transfer(struct wire *wire, struct machine **machine)
{
    if (wire_is_reading(wire))
        *machine = xcalloc(1, sizeof **machine);
    transfer_offer(wire, *machine);
    cpuset_transfer(wire, &(*machine)->allowed);
    wire_check(wire, (*machine)->allowed);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        wire_bool(wire, &(*machine)->lacks[level]);
    if (wire_is_reading(wire) && wire->failed) {
        machine_destroy(*machine);
        *machine = NULL;
    }
}

void machine_offer(struct machine *machine, int cores)
{
    machine_offer_part(machine, 0, cores);
}

void machine_offer_part(struct machine *machine, int first, int cores)
{
    if ((size_t)first + (size_t)cores <= machine->real.count)
        deal_cores(machine, (size_t)first, (size_t)cores, (size_t)cores);
    else
        machine_offer_unbound(machine, cores);
}

void machine_offer_unbound(struct machine *machine, int cores)
{
    cores_clear(&machine->offered);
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
    return must(hwloc_bitmap_dup(machine->allowed));
}

bool machine_has_level(const struct machine *machine, enum level level)
{
    return !machine->lacks[level];
}

uint64_t machine_build(const struct machine *machine)
{
    uint64_t hash = hash_bytes(HASH_START, machine->lacks, sizeof machine->lacks);
    hash = hash_bytes(hash, &machine->core_count, sizeof machine->core_count);
    for (size_t i = 0; i < machine->offered.count; i++) {
        const struct core *core = &machine->offered.items[i];
        int traits = hwloc_bitmap_weight(core->threads);
        for (enum level level = 0; i > 0 && level < LEVEL_CORE; level++)
            traits = traits * 2 + (core->within[level] != core[-1].within[level]);
        hash = hash_bytes(hash, &traits, sizeof traits);
    }
    return hash;
}

const struct gpus *machine_gpus(const struct machine *machine)
{
    return &machine->gpus;
}
