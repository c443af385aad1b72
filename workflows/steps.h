/* Makes a job's steps from `steps` and `defaults`. */
#pragma once

#include "workflows/reader.h"

/* Reads each step's keys from a map. Fails if the steps cannot be read at all. */
int steps_read(struct reader *reader, const struct yaml_node *steps);
/* Settles what depends on other steps, or on the command line's overrides. */
void steps_finish(struct reader *reader);

/* In place of those two, where there is no workflow: reports the errors in the settings' `defaults`. */
void steps_check_defaults(struct reader *reader);
