/* What an agent and its muster-pmix say to each other, in link frames. */
#pragma once

#include "runtime/topology/layout.h"

/* Clients are told these before the server exists, so both sides take them from here. */
#define SERVER_NAMESPACE "muster"
#define SERVER_SECURITY "native"
#define SERVER_STORAGE "hash"
#define SERVER_BUFFER_TYPE "PMIX_BFROP_BUFFER_NON_DESC"

/* One server can host several worlds. From SERVER_ADD_WORLD on, `serial` says which one is meant. */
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
};

struct server_setup {
    char *hostname;
    char *folder; /* for libpmix's own files */
    char *topology_file;
};

struct hosted_world {
    char *name;
    char *folder; /* for its tasks' files */
    int node;
    struct layout layout;
};

void server_setup_transfer(struct wire *wire, struct server_setup *setup);
void hosted_world_transfer(struct wire *wire, struct hosted_world *world);
