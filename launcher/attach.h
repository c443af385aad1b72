/* A command that stays with its job: shows its output and its end, and passes on signals. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/spec.h"

struct attach_options {
    bool quiet; /* no notices */
};

/* Submits `job` over `link`, which it takes, and runs the loop until the job has ended. `signals` is the
 * keeper's descriptor. Returns the exit status. */
int attach_run(struct event_base *base, struct link *link, struct job_spec *job,
               const struct attach_options *options, int signals);
