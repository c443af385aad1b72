/* A workflow's progress line and closing summary. */
#pragma once

#include "runtime/model/status.h"

/* Appends "9 done, 1 failed". */
void summary_states(const struct progress *progress, struct buffer *out);

/* To free. */
char *summary_progress(int64_t job, const char *name, const struct progress *progress, int64_t elapsed_ms);

/* "9 done, 1 failed", for all of a job's indices. To free. */
char *summary_counts(const struct job_status *status);

/* Adds a line for the job, one for each step that is worth it, the verdict, and what to do next.
 * `elapsed_ms` is -1 if unknown. `state` is what --state the suggested commands need, or NULL. */
void summary_lines(const struct job_status *status, int64_t elapsed_ms, const char *state,
                   struct strings *lines);

/* Appends a step's indices by state: "9 done, 1 failed (13)". */
void summary_step(const struct step_status *step, struct buffer *out);
