/* One node's hardware, as far as Muster may use it. */
#pragma once

#include <hwloc.h>

#include "runtime/base/error.h"

struct machine;

/* This machine, cut down to the CPUs that this process may run on and to its CPU quota. */
struct machine *machine_discover(struct error *error);
/* From an hwloc XML file or a synthetic description. */
struct machine *machine_describe(const char *file_or_text, struct error *error);
void machine_destroy(struct machine *machine);

/* Makes the machine offer this many cores: its first ones, or more than exist, and then none can be bound. */
void machine_offer(struct machine *machine, int cores);

/* Offered cores are numbered from 0, neighbours together. */
int machine_core_count(const struct machine *machine);
/* A core's allowed threads, or NULL if the cores cannot be bound. Under a CPU quota, each offered core
 * stands for a share of the real ones, so that containers on one host do not all use its first cores. */
hwloc_const_cpuset_t machine_core(const struct machine *machine, int core);
