/* What an agent needs, beyond the step, to start an attempt. */
#pragma once

#include "runtime/topology/layout.h"

struct start_order {
    char *world; /* a unique name that nobody can guess */
    struct layout layout;
    int node; /* the receiver's position in the layout */
};

void start_order_transfer(struct wire *wire, struct start_order *order);
void start_order_clear(struct start_order *order);
