/* Placement: a pure function from a machine and a request to a layout. */
#pragma once

#include "runtime/topology/layout.h"
#include "runtime/topology/machine.h"

/* Gives each task an equal, contiguous share of `cores`. With more tasks than cores, none is bound. */
void place(const struct machine *machine, const struct idset *cores, int tasks, struct layout *layout);
