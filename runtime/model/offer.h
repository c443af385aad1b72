/* What a node offers to a job. */
#pragma once

#include "runtime/model/spec.h"

/* Each is 0 for all that there is. */
struct offer {
    int cores;
    int64_t memory_bytes;
};

/* This machine, or the one that `topology` describes, in as much detail as the job needs. */
struct machine *offer_machine(const struct offer *offer, const char *topology, const struct job_spec *job,
                              struct error *error);
