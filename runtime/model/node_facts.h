/* What a node says of itself. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/topology/machine.h"

#define ANY_NODE_ID (-1)

enum node_state {
    NODE_UP,
    NODE_DRAINING,
    NODE_LOST,
    NODE_STATE_COUNT
};

struct node_facts {
    int64_t id;          /* or, until it has joined, ANY_NODE_ID */
    int64_t incarnation; /* random, and new whenever its agent starts afresh */
    char *host;
    char *group;
    char *address;      /* its IP address; NULL on the controller's machine */
    char *head_address; /* the one at which it reached the controller; likewise */
    int pid;            /* its agent's */
    int64_t ends_ms;    /* when its allocation ends, on the model's clock; 0 for never */
    char *ticket;       /* the name of the one that admitted it, or NULL */
    struct machine *machine;
};

const char *node_state_name(enum node_state state);

void node_facts_transfer(struct wire *wire, struct node_facts *facts);
void node_facts_clear(struct node_facts *facts);
