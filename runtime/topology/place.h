/* Placement: a pure function from a machine and a request to a layout. */
#pragma once

#include "runtime/topology/layout.h"
#include "runtime/topology/machine.h"

/* Gives each task an equal, contiguous share of `cores`. With more tasks than cores, none is bound.
 * `counts` has the number of tasks of each program. */
void place(const struct machine *machine, const struct idset *cores, const int *counts, size_t programs,
           struct layout *layout);
