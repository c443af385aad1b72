/* What an agent needs, beyond the step, to start an attempt. */
#pragma once

#include "runtime/model/holding.h"
#include "runtime/topology/layout.h"

/* Where tasks reach each other while they share one machine. */
#define LOCAL_ADDRESS "127.0.0.1"

struct start_order {
    char *world; /* a unique name that nobody can guess */
    struct layout layout;
    int node;             /* the receiver's position in the layout, which it finds by its id from here on */
    char *leader_address; /* for a world that gets a port, else NULL */
    struct holding holding;

    struct strings variables; /* NAME=VALUE, from lists and services */
    int port;                 /* that a service had before, and keeps; or 0 */
};

void start_order_transfer(struct wire *wire, struct start_order *order);
void start_order_clear(struct start_order *order);
