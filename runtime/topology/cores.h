/* The cores that this process may use, straight from the kernel. That is all that default binding needs, and
 * it takes one file for each core where hwloc's discovery reads some thirty for each thread. */
#pragma once

#include <hwloc.h>

#include "runtime/base/error.h"

struct cores {
    hwloc_cpuset_t *threads; /* the allowed ones of each core; by NUMA node, then package, then number */
    size_t count;
};

/* Fills a zeroed list. */
int cores_discover(struct cores *cores, struct error *error);
void cores_clear(struct cores *cores);
