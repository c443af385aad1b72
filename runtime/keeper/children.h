/* This process's children. In a subreaper these include every orphaned descendant, so a process
 * that has no children has no descendants at all. */
#pragma once

#include "runtime/base/idset.h"

/* Makes this process a subreaper. Returns a descriptor for the functions below, or -1. */
int children_watch(struct error *error);

/* Fills the empty set `pids`. */
void children_list(int watch, struct idset *pids);

/* Kills and reaps every descendant, but for the children in `spared` (which may be NULL) and theirs. */
void children_kill(int watch, const struct idset *spared);

/* The same, but first gives them this long to end by themselves. SIGCHLD must be blocked. */
void children_finish(int watch, const struct idset *spared, int64_t patience_ms);
