/* The cores that this process may use, straight from the kernel. That is all that default binding needs, and
 * it takes one file for each core where hwloc's discovery reads some thirty for each thread. */
#pragma once

#include <hwloc.h>

#include "runtime/base/error.h"

/* The kinds of object that tasks are mapped and bound to. */
enum level {
    LEVEL_NODE,
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_L3,
    LEVEL_L2,
    LEVEL_L1,
    LEVEL_CORE,
    LEVEL_HWTHREAD,
    LEVEL_COUNT
};

struct core {
    hwloc_cpuset_t threads; /* the allowed ones */
    /* At each level, a number that just the cores of the same object have. The kernel's lists give only NUMA
     * nodes, and the parts of packages within those. */
    int within[LEVEL_CORE];
};

struct cores {
    struct core *items; /* by NUMA node, then package, then number */
    size_t count;
};

/* Fills a zeroed list. */
int cores_discover(struct cores *cores, struct error *error);
void cores_clear(struct cores *cores);
