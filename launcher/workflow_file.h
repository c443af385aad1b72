/* What the commands that read a workflow file share. */
#pragma once

#include "launcher/options.h"
#include "workflows/workflow.h"

/* Sets a struct workflow_overrides. */
extern const struct option_spec override_option_table[];

/* Options of other commands that are often given to these, each refused with advice. */
extern const struct option_spec mistaken_option_table[];

/* Fills a zeroed `job`, or prints every error. */
int workflow_file_load(const char *path, const struct workflow_overrides *overrides, char *const *env,
                       struct job_spec *job);
void overrides_clear(struct workflow_overrides *overrides);
