/* The submitter's umask and resource limits, which its tasks get on any node. Limits that a login node sets
 * to protect itself, such as on CPU time and locked memory, stay behind. */
#pragma once

#include <sys/resource.h>

#include "runtime/model/spec.h"

struct limit {
    int resource;
    struct rlimit value;
};

int limits_own_umask(void);
/* Puts this process's own into the job. */
void limits_note(struct job_spec *job);

/* Fills `limits` with those of the job's that differ from this process's, as far as that may raise them, and
 * returns how many there are. */
int limits_to_set(const struct job_spec *job, struct limit limits[LIMIT_COUNT]);
