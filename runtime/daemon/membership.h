/* The process of a node's agent: joins it to the tree, and decides when it has been cut off for too long. */
#pragma once

#include "runtime/daemon/setup.h"
#include "runtime/keeper/keeper.h"

struct candidate {
    const struct node_orders *orders;
    int64_t id;
    int64_t incarnation; /* its first */
    bool succeeds;
};

/* Returns an exit status. */
int membership_main(const struct candidate *candidate, const struct keeper_ward *ward);

/* For the keeper of an agent that was killed: spares the controller the node-timeout, if it can be reached at
 * once. */
void membership_report_death(const struct candidate *candidate);
