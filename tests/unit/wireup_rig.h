/* Stands in for the agent in the tests of wire-up: real worlds, sockets and muster-pmix, but no tasks. */
#pragma once

#include <sys/types.h>

#include "runtime/wireup/wireup.h"
#include "tests/unit/unit.h"

#define RIG_NAME "rigworld"
#define RIG_NODES 2

struct rig {
    struct event_base *base;
    struct scratch scratch;
    struct wireup *wireup;
    struct layout layout;
    struct world *worlds[RIG_NODES]; /* by node */
    struct buffer reports;           /* "joined 0;aborted 0 3;" */
    struct buffer fence;
    int fence_parts;
    pid_t server; /* 0 until one is started */
};

/* A world with a digit in `nodes` for each rank. */
struct rig *rig_create(const char *nodes);
void rig_destroy(struct rig *rig);

/* Runs the loop once. Fails the test if nothing happens for a long while. */
void rig_turn(struct rig *rig);

/* A rank's whole environment, given what it inherits. For the caller to clear. */
struct strings rig_environment(const struct rig *rig, int rank, char *const *inherited);
int rig_number(const struct rig *rig, int rank, const char *name);
int rig_port(const struct rig *rig, int rank);

/* A blocking socket to the rank's world. */
int rig_connect(const struct rig *rig, int rank);

void rig_start_server(struct rig *rig, int fd);
