/* The private temporary folders of one agent. They are named before the keeper forks, so that whichever
 * of the two lives longer can remove them, and made only when something needs them. */
#pragma once

#include "runtime/base/error.h"

/* A Muster inside a task keeps its folders within this one, since it may be killed together with its keeper.
 */
#define SCRATCH_VARIABLE "MUSTER_SCRATCH"

struct scratch {
    char *files;     /* under TMPDIR, or under /tmp if that is unusable */
    char *memory;    /* under /dev/shm, for shared memory; the same as `files` without a usable one */
    char *outermost; /* the value for that variable */
};

void scratch_name(struct scratch *scratch);
/* The name that both folders have, which suits anything else that is the agent's alone. */
const char *scratch_label(const struct scratch *scratch);
/* Makes both folders, with mode 0700. Safe to repeat. */
int scratch_make(const struct scratch *scratch, struct error *error);
/* Removes both folders and frees the names. */
void scratch_remove(struct scratch *scratch);
