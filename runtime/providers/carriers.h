/* The commands that carry agents to an allocation's hosts: one ssh for each, or one srun for many. */
#pragma once

#include "runtime/providers/allocation.h"

/* A shared carrier labels each line of its stdout "N: ", with a number of its own for the host. A host's
 * first line gives its position in the allocation, and its last the agent's exit status. */
#define BEGAN_PREFIX "muster: began "
#define ENDED_PREFIX "muster: ended "

struct carrier {
    struct strings argv;
    struct strings env; /* if it is empty, the list's */
    struct idset hosts; /* positions in the allocation */
    bool is_shared;
};

struct carriers {
    struct carrier *items;
    size_t count;
    struct strings env;
};

/* Fills a zeroed list with what runs "`program` node INDEX" on each host. */
void carriers_list(struct carriers *carriers, const struct allocation *allocation, const char *program);
void carriers_clear(struct carriers *carriers);

/* Without this, a site's OOMKillStep ends every agent when one task runs out of memory. As an option, it
 * would be refused before Slurm 24.11. */
#define SRUN_OUTLIVE_OOM "SLURM_OOM_KILL_STEP=0"
/* A step inherits the job's request for GPUs. If that is by task, an agent gets one task's share, and if it
 * is an uneven total, the step is refused. A request by socket gives it all that the job has on each node. As
 * an option, it would draw a warning. */
#define SRUN_ALL_GPUS "SLURM_GPUS_PER_SOCKET=1"

/* Adds an srun whose one task on each node has all the job's CPUs and memory there, and outlives the others.
 */
void srun_begin(struct strings *argv);
/* srun reads dozens of variables as options, and sbatch sets many of them. The entries that begin with one of
 * these, up to NULL, may stay: they say which job and cluster this is, or are for the site's network and
 * plug-ins. */
extern const char *const srun_kept_variables[];
