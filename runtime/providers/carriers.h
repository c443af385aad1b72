/* The commands that carry agents to an allocation's hosts: one ssh for each, or one srun for many. */
#pragma once

#include "runtime/providers/allocation.h"

/* A shared carrier labels each line of its stdout "N: ", with a number of its own for the host. A host's
 * first line gives its position in the allocation, and its last the agent's exit status. */
#define BEGAN_PREFIX "muster: began "
#define ENDED_PREFIX "muster: ended "

struct carrier {
    struct strings argv;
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

/* Adds an srun whose one task on each node has all that the job has there, and outlives the others. */
void srun_begin(struct strings *argv);
/* srun reads dozens of variables as options, and sbatch sets many of them. The entries that begin with one of
 * these, up to NULL, may stay: they say which job and cluster this is, or are for the site's network and
 * plug-ins. */
extern const char *const srun_kept_variables[];
