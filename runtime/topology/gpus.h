/* The GPUs that a node offers: those of one vendor, cut down to any inherited visibility list. */
#pragma once

#include <hwloc.h>

#include "runtime/topology/visibility.h"

struct gpu {
    char *name;          /* its entry in a visibility list */
    char *uuid;          /* NULL if unknown */
    hwloc_cpuset_t near; /* NULL if unknown */
};

struct gpus {
    struct gpu *items;
    size_t count;
    struct gpu_naming naming;
};

/* False if this machine can have none that this process may open. It saves a scan of the PCI bus, which in a
 * virtual machine takes milliseconds for each device. */
bool gpus_may_exist(void);
/* Fills a zeroed list. `topology` has its I/O devices. If it is this machine's, a GPU counts only if this
 * process may open it, since the vendors' runtimes number only those. */
void gpus_find(struct gpus *gpus, hwloc_topology_t topology, bool is_this_machine, const struct strings *env);
void gpus_transfer(struct wire *wire, struct gpus *gpus);
void gpus_clear(struct gpus *gpus);
