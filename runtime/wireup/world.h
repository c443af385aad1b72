/* What the files of this folder share about a world. Other layers use wireup.h. */
#pragma once

#include "runtime/wireup/wireup.h"

struct wireup {
    struct event_base *base;
    const struct scratch *scratch;
    const struct world_handler *handler;
    struct listener_pool *listeners;
    char *topology_file; /* the first muster-pmix writes it, and later worlds find it there */
};

struct world {
    struct wireup *wireup;
    char *name;
    const struct layout *layout;
    int node;
    char *node_name; /* see node_names.h */
    int local_size;
    int universe_size;
    void *context;
    struct listener *listener;
    char *files;  /* its folder under the scratch folder of the same name */
    char *memory; /* likewise */
    bool broken;
    struct open_fence *fences; /* oldest first */

    struct world *first; /* of its attempt; perhaps itself */
    int first_task; /* its rank 0's number in the attempt, which tells it from the attempt's other worlds */
    int first_node_rank; /* how many of the attempt's tasks came before it on this node */
    struct world *next;  /* from the first world, through those spawned */

    struct pmi_server *pmi; /* NULL until a task needs it */
    bool hosted;            /* muster-pmix has been told of it */

    /* Only a first world has these. Each pointer is NULL until it is needed. */
    bool closed;
    struct host *host;
    struct directory *directory;
    struct meeting *meetings; /* those that this node gathers, oldest first */
    struct fetch *fetches;
    struct buffer *arriving; /* by node: the start of a message */
};

/* Tells the agent, the first time only. */
PRINTF_LIKE(2, 3) void world_break(struct world *world, const char *format, ...);

typedef void fence_callback(struct world *world, const char *data, size_t length);

/* Offers this node's part of a fence. `done` gets every node's, perhaps before this returns. */
void world_fence(struct world *world, const struct buffer *data, fence_callback *done);

/* The attempt's muster-pmix, started if need be. NULL once the world is closed, or if it cannot be started,
 * which breaks the world. */
struct host *world_host(struct world *world);
struct pmi_server *world_pmi(struct world *world);

/* The attempt's world with that `first_task`, or NULL if it has gone. */
struct world *world_find(struct world *first, int64_t first_task);

/* Carries out a rank's request, which the caller clears. Breaks the world, and returns NULL, if it cannot. */
struct world *world_spawn(struct world *world, int rank, struct spawn_request *request);

bool world_has_local_rank(const struct world *world, int64_t rank);
bool world_has_node(const struct world *first, int64_t node);
