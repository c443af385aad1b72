/* A command that stays with its job: shows its output and its end, and passes on signals. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/spec.h"

/* The controller, or this process's keeper, went before the job's end. */
#define ATTACH_LOST (-1)

struct attach_options {
    bool quiet;             /* no notices */
    bool detaches;          /* print the job's id once it is accepted, and return */
    bool takes_own_signals; /* `signals` is from watch_signals(), where otherwise it is a keeper's */
    const char *state;      /* as the commands that are suggested must give it, or NULL */
};

/* Runs the loop until `job`, which has been submitted over `link`, has ended. Returns the exit status. */
int attach_run(struct event_base *base, struct link *link, const struct job_spec *job,
               const struct attach_options *options, int signals);
