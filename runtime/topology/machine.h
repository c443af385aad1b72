/* One node's hardware, as far as Muster may use it. */
#pragma once

#include <hwloc.h>

#include "runtime/base/buffer.h"

struct machine;

/* This machine, cut down to the CPUs that this process may run on. */
struct machine *machine_discover(struct error *error);
/* From an hwloc XML file or a synthetic description. */
struct machine *machine_describe(const char *file_or_text, struct error *error);
void machine_destroy(struct machine *machine);

/* Holds only the allowed CPUs, so its logical indexes may differ from those that tasks see. */
hwloc_topology_t machine_topology(const struct machine *machine);

/* Cores are numbered from 0, neighbours together. A core's set has only its allowed threads. */
int machine_core_count(const struct machine *machine);
hwloc_const_cpuset_t machine_core(const struct machine *machine, int core);

/* How many cores can be kept busy: the core count, or less under a CPU quota. */
int machine_capacity(const struct machine *machine);
