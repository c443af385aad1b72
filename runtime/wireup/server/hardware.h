/* The whole machine with its I/O devices, found once so that no rank has to look for itself. */
#pragma once

#include <hwloc.h>

struct hardware {
    hwloc_topology_t topology;
    char *xml;
    hwloc_cpuset_t unbound; /* where a task runs if it is not bound */
};

/* Reads `file`, or else discovers the machine and leaves the file for later worlds. */
void hardware_load(struct hardware *hardware, const char *file);
