/* Runs a direct launch on this machine with no daemon: a controller, an agent and the attached command share
 * one process, behind a keeper. */
#pragma once

#include "runtime/keeper/keeper.h"
#include "runtime/model/spec.h"
#include "runtime/topology/machine.h"

/* Takes the machine. Returns the exit status. */
int local_run(const struct job_spec *job, struct machine *machine, bool quiet,
              const struct keeper_ward *ward);
