/* The keys `stdout` and `stderr`. */
#pragma once

#include "workflows/reader.h"

key_reader outputs_read_stdout;
key_reader outputs_read_stderr;

/* Reports files that two indices would plainly share. It tries each step's first few; the agent checks all.
 */
void outputs_check(struct draft *draft);
