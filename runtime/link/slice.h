/* Separate launches that make one world. Each runs on its own controller, and they meet at an instance. */
#pragma once

#include "runtime/topology/layout.h"

/* What a launch brings to the meeting. */
struct slice {
    char *world; /* as the user named it */
    int world_size;
    int rank_offset;
    int64_t timeout_ms;
    struct layout layout; /* its own, with named nodes */
    char *address;        /* of its first node, or NULL if it knows none */
    char *secret;         /* that of the slice with rank 0 names the world for MPI */
};

/* What each is told once all are there. It is kept in its step's `slice`. */
struct slice_plan {
    char *secret;
    char *leader_address;
    struct layout whole; /* each slice's nodes in turn, with the ids that they have there */
    int first_node;      /* of the receiver's */
};

void slice_transfer(struct wire *wire, struct slice *slice);
void slice_clear(struct slice *slice);
void slice_plan_transfer(struct wire *wire, struct slice_plan *plan);
void slice_plan_clear(struct slice_plan *plan);
