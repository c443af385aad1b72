/* A workflow's progress line and closing summary. */
#pragma once

#include "runtime/model/status.h"

/* To free. */
char *summary_progress(const char *name, const struct progress *progress, int64_t elapsed_ms);

/* Adds a line for the job, and one for each step that is worth it. */
void summary_lines(const struct job_status *status, int64_t elapsed_ms, struct strings *lines);

/* Appends a step's indices by state: "9 done, 1 failed (13)". */
void summary_step(const struct step_status *step, struct buffer *out);
