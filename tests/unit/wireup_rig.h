/* Stands in for the agent in the tests of wire-up: real worlds, sockets and muster-pmix, but no tasks. */
#pragma once

#include <sys/types.h>

#include "runtime/wireup/wireup.h"
#include "tests/unit/unit.h"

#define RIG_NAME "rigworld"
#define RIG_NODES 3

/* The context of a node's world. */
struct rig_node {
    struct rig *rig;
    int position;
};

struct rig_letter {
    int from;
    int to;
    struct buffer data;
};

struct rig {
    struct event_base *base;
    struct scratch scratch;
    struct wireup *wireup;
    struct layout layout;
    struct world *worlds[RIG_NODES]; /* by node */
    struct buffer reports;           /* "joined 0;aborted 0 3;" */
    struct buffer fence;
    int fence_parts;
    struct rig_node nodes[RIG_NODES];
    struct rig_letter *letters; /* all that nodes have sent */
    size_t letter_count;
    size_t delivered;
    pid_t server; /* 0 until one is started */
};

/* A world with a digit in `nodes` for each rank. All its nodes are on a host called "twin". */
struct rig *rig_create(const char *nodes);
void rig_destroy(struct rig *rig);

/* Hands over the messages between nodes, and those that they lead to. Returns whether there were any. */
bool rig_deliver(struct rig *rig);

/* Does that, or else runs the loop once. Fails the test if nothing happens for a long while. */
void rig_turn(struct rig *rig);

/* A rank's whole environment, given what it inherits. For the caller to clear. */
struct strings rig_environment(const struct rig *rig, int rank, char *const *inherited);
int rig_number(const struct rig *rig, int rank, const char *name);
int rig_port(const struct rig *rig, int rank);

/* A blocking socket to the rank's world. */
int rig_connect(const struct rig *rig, int rank);

void rig_start_server(struct rig *rig, int fd);
