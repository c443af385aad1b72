/* JOB, JOB/STEP or JOB/STEP/INDICES, where JOB is an id or "last". */
#pragma once

#include "launcher/session.h"
#include "runtime/link/logs.h"

struct target {
    int64_t job;
    char *step_name;      /* NULL for the whole job */
    struct idset indices; /* empty for all */
    int step;             /* the step's position, once narrowed; else EVERY_STEP */
};

/* For a command that takes only a job. Returns its id, or -1. */
int64_t target_parse_job(const struct session *session, const char *text, struct error *error);

/* Finds the target's step in `status`, and cuts that step's sets down to the target's indices. */
int target_narrow(struct target *target, struct job_status *status, struct error *error);

/* What a command that takes a target does with it. Returns the exit status, or -1 with an error. */
typedef int target_action(struct session *session, struct target *target, void *context, struct error *error);

/* Opens the session, parses `text` (NULL gives job 0), acts, and prints any error. Returns the exit status.
 */
int target_run(const char *state, const char *text, target_action *action, void *context);
