/* One node's hardware, as far as Muster may use it. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/topology/cores.h"
#include "runtime/topology/gpus.h"

struct machine;

/* How much is known of a machine. Each includes those before it, and takes longer to find out. */
enum detail {
    DETAIL_CORES,
    DETAIL_OBJECTS, /* packages and caches, and hwloc's order */
    DETAIL_DEVICES,
};

/* This machine, cut down to the CPUs that this process may run on and to its CPU quota. */
struct machine *machine_discover(enum detail detail, struct error *error);
/* From an hwloc XML file or a synthetic description, in full detail. */
struct machine *machine_describe(const char *file_or_text, struct error *error);
void machine_destroy(struct machine *machine);
/* A machine that has been read serves for placement, and its offer cannot be changed. Bad input gives NULL.
 */
void machine_transfer(struct wire *wire, struct machine **machine);

/* Makes the machine offer this many cores: its first ones, or more than exist, and then none can be bound. */
void machine_offer(struct machine *machine, int cores);
/* Offers that run of its real cores, or as many unbound ones if it has no such run. */
void machine_offer_part(struct machine *machine, int first, int cores);
void machine_offer_unbound(struct machine *machine, int cores);
/* Until this is called, it offers no memory. */
void machine_offer_memory(struct machine *machine, int64_t bytes);
/* Makes a machine with DETAIL_DEVICES offer the GPUs that this environment leaves visible. */
void machine_offer_gpus(struct machine *machine, const struct strings *env);

/* Offered cores are numbered from 0, neighbours together. */
int machine_core_count(const struct machine *machine);
/* NULL if the cores cannot be bound. Under a CPU quota, each offered core stands for a share of the real
 * ones, so that containers on one host do not all use its first cores. */
const struct core *machine_core(const struct machine *machine, int core);
/* Every CPU that an unbound task may run on. To free. */
hwloc_cpuset_t machine_allowed_cpus(const struct machine *machine);
bool machine_has_level(const struct machine *machine, enum level level);
/* The same for machines whose offered cores are grouped alike, so that the same requests fit them. */
uint64_t machine_build(const struct machine *machine);
const struct gpus *machine_gpus(const struct machine *machine);
int64_t machine_memory_bytes(const struct machine *machine);
