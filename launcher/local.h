/* Runs a direct launch on this machine with no daemon: a controller, an agent and the attached command share
 * one process, behind a keeper. */
#pragma once

#include "launcher/attach.h"
#include "runtime/model/spec.h"

/* Returns the exit status, in the keeper and in its child. */
int local_run(struct job_spec *job, const struct machine *machine, const struct attach_options *options);
