/* What an agent and its muster-pmix say to each other, in link frames. */
#pragma once

#include "runtime/topology/layout.h"

/* Clients are told these before the server exists, so both sides take them from here. */
#define SERVER_NAMESPACE "muster"
#define SERVER_SECURITY "native"
#define SERVER_STORAGE "hash"
#define SERVER_BUFFER_TYPE "PMIX_BFROP_BUFFER_NON_DESC"

/* A server hosts one attempt's worlds. From SERVER_ADD_WORLD on, `serial` is the first task of the one meant.
 */
enum server_message {
    SERVER_SETUP,     /* to it, first and once; tail: struct server_setup */
    SERVER_DESCRIBED, /* from it: the topology file is there, unless it could not be written */
    SERVER_FAILED,    /* from it, before it exits; tail: the reason */

    SERVER_ADD_WORLD,  /* to it; tail: struct hosted_world */
    SERVER_FENCE_DONE, /* to it, for the world's oldest fence; tail: every node's data */
    SERVER_READY,  /* from it; value: libpmix's port; tail: strings, its variables for the first local rank */
    SERVER_JOINED, /* from it; rank */
    SERVER_FINALIZED, /* from it; rank */
    SERVER_ABORTED,   /* from it; rank, code */
    SERVER_FENCE,     /* from it; tail: this node's data */

    /* Requests from it: rank, value: a ticket for the answer. */
    SERVER_NAMES,  /* code: enum name_operation; tail: struct name_request */
    SERVER_SPAWN,  /* tail: struct spawn_request */
    SERVER_RESIZE, /* tail: struct size_request */
    /* To it; value: the ticket; code: enum name_result; tail: strings, the values found, the new world's
     * name, or why a resize was refused. */
    SERVER_ANSWER,

    /* Between the servers of different nodes. value: the asker's ticket. See server/parcels.h. */
    SERVER_MEET,    /* from it; node: who gathers; number: a key; code: how many nodes meet; tail: a parcel */
    SERVER_FETCH,   /* node: the other; rank; code: whether to describe the world; tail: the world's name */
    SERVER_FETCHED, /* from it; node: the asker; tail: a parcel, or nothing */
    SERVER_PARCELS, /* to it; tail: those of every node that met, or what was fetched */
};

struct server_setup {
    char *hostname;
    char *folder; /* for libpmix's own files */
    char *topology_file;
};

#define NOT_HERE (-1)

struct hosted_world {
    char *name;
    char *folder; /* for its tasks' files */
    int node;     /* the server's position in `layout`, or NOT_HERE for a world spawned on another node */
    int home;     /* the position, in the first world's layout, of the node that describes it */
    char *home_name;
    struct layout layout;
    int universe_size;
    int first_task;
    int first_node_rank;
    char *parent; /* the name of the world that spawned it, or NULL */
    int parent_rank;
};

void server_setup_transfer(struct wire *wire, struct server_setup *setup);
void hosted_world_transfer(struct wire *wire, struct hosted_world *world);
void hosted_world_clear(struct hosted_world *world);

/* A spawned world's name, to free, says on which of the first world's nodes it is. */
char *spawned_name_format(const char *first_name, int node, int first_task);
/* That node, or -1 if `name` is no such name. */
int spawned_name_node(const char *first_name, const char *name);
