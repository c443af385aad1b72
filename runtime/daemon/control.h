/* The process of an instance's controller: joins it to the tree, the store, the journal and its keeper. */
#pragma once

#include "runtime/daemon/premises.h"
#include "runtime/keeper/restart.h"

/* Its first nodes never all came, so some of what starts them may still be trying. */
#define EXIT_NEVER_STARTED 3

/* `lifeline` is as for instance_main(), or -1. Returns an exit status. */
int control_main(const struct premises *premises, int lifeline, const struct restart_ward *ward);

/* In place of a controller that cannot go on: gives the reason to every node and command that comes in the
 * next moments. */
void control_mourn(const struct premises *premises, const char *reason);
