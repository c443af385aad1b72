/* Starts the nodes that an instance begins with. They are its keeper's children, so no controller's crash
 * touches them. */
#pragma once

#include "runtime/daemon/premises.h"
#include "runtime/keeper/restart.h"

/* Returns the process that stays with the commands that reach other machines, 0 if there is none, or -1. */
pid_t first_nodes_start(struct premises *premises, const struct restarter *restarter, int lifeline,
                        struct error *error);
