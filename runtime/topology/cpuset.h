/* Sets of CPUs on a wire. */
#pragma once

#include <hwloc.h>

#include "runtime/base/wire.h"

/* NULL travels as a set with no members, and such a set is read as NULL. */
void cpuset_transfer(struct wire *wire, hwloc_cpuset_t *set);
