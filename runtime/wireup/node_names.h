/* What MPI libraries are told that nodes are called. They take ranks with one name to share memory. */
#pragma once

#include "runtime/topology/layout.h"

/* A different name for each node of a layout that has `nodes`, for the caller to clear: the host's own
 * where that will do, and otherwise one such as "n4_2", which ends in the node's position. */
struct strings node_names(const struct layout *layout);
