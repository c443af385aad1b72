/* What the files of this folder share about a world. Other layers use wireup.h. */
#pragma once

#include "runtime/wireup/wireup.h"

struct wireup {
    struct event_base *base;
    const struct scratch *scratch;
    const struct world_handler *handler;
    struct listener_pool *listeners;
    char *hostname;
    char *topology_file; /* the first muster-pmix writes it, and later worlds find it there */
};

struct world {
    struct wireup *wireup;
    char *name;
    const struct layout *layout;
    int node;
    int local_size;
    void *context;
    struct listener *listener;
    char *files;  /* its folder under the scratch folder of the same name */
    char *memory; /* likewise */
    bool broken;
    struct open_fence *fences; /* oldest first */

    /* Each is NULL until a task needs it. */
    struct pmi_server *pmi;
    struct host *host;
};

/* Tells the agent, the first time only. */
PRINTF_LIKE(2, 3) void world_break(struct world *world, const char *format, ...);

typedef void fence_callback(struct world *world, const char *data, size_t length);

/* Offers this node's part of a fence. `done` gets every node's, perhaps before this returns. */
void world_fence(struct world *world, const struct buffer *data, fence_callback *done);

/* The world's muster-pmix, started if need be. Breaks the world, and returns NULL, if it cannot be. */
struct host *world_host(struct world *world);

bool world_has_local_rank(const struct world *world, int64_t rank);
