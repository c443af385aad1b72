/* An instance's nodes, as told to commands. */
#pragma once

#include "runtime/model/ledger.h"
#include "runtime/model/node_facts.h"

#define NO_PARENT (-1)

struct roster_entry {
    struct node_facts facts;
    enum node_state state;
    int64_t parent; /* a node's id; NO_PARENT for a child of the controller, and for a lost node */
    struct amounts offered;
    struct amounts free;
};

struct roster {
    int pid;                    /* the controller's */
    char *address;              /* where it listens for nodes, or NULL */
    struct roster_entry *nodes; /* by id */
    size_t node_count;
    struct strings notes; /* on bursts */
};

void roster_transfer(struct wire *wire, struct roster *roster);
void roster_clear(struct roster *roster);
