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

    struct world *first; /* of its attempt; perhaps itself */
    int first_task; /* its rank 0's number in the attempt, which tells it from the attempt's other worlds */
    struct world *next; /* from the first world, through those spawned */

    /* Each is NULL until a task needs it. Only a first world has the last two. */
    struct pmi_server *pmi;
    struct host *host;
    struct names *names;
    bool hosted; /* muster-pmix has been told of it */
};

/* Tells the agent, the first time only. */
PRINTF_LIKE(2, 3) void world_break(struct world *world, const char *format, ...);

typedef void fence_callback(struct world *world, const char *data, size_t length);

/* Offers this node's part of a fence. `done` gets every node's, perhaps before this returns. */
void world_fence(struct world *world, const struct buffer *data, fence_callback *done);

/* The attempt's muster-pmix, started if need be. Breaks the world, and returns NULL, if it cannot be. */
struct host *world_host(struct world *world);
struct pmi_server *world_pmi(struct world *world);
struct names *world_names(struct world *world);

/* The attempt's world with that `first_task`, or NULL if it has gone. */
struct world *world_find(struct world *first, int64_t first_task);

/* Carries out a rank's request, which the caller clears. Breaks the world, and returns NULL, if it cannot. */
struct world *world_spawn(struct world *world, int rank, struct spawn_request *request);

bool world_has_local_rank(const struct world *world, int64_t rank);
