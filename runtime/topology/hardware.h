/* hwloc's full picture of a machine. Loading it takes milliseconds, so only some requests do. */
#pragma once

#include "runtime/topology/cores.h"

/* Each returns a topology to destroy, or NULL. */
hwloc_topology_t hardware_discover(bool with_devices, struct error *error);
hwloc_topology_t hardware_describe(const char *file_or_text, struct error *error);

/* Fills a zeroed list with all of the topology's cores. */
void hardware_list_cores(hwloc_topology_t topology, struct cores *cores);
/* Notes what each core lies within, and sorts the cores into hwloc's logical order. */
int hardware_locate_cores(hwloc_topology_t topology, struct cores *cores, struct error *error);
/* False only for a level of cache that the machine lacks. */
bool hardware_has_level(hwloc_topology_t topology, enum level level);
