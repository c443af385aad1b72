/* The agent's side of MPI wire-up. Every task is offered PMIx and PMI-1, and neither costs anything until
 * a task connects. Nothing here blocks. */
#pragma once

#include <event2/event.h>

#include "runtime/base/scratch.h"
#include "runtime/topology/layout.h"
#include "runtime/wireup/size_request.h"
#include "runtime/wireup/spawn_request.h"

struct wireup; /* one for each agent */
struct world;  /* this node's part of an attempt's first world, or a world that was spawned */

#define WORLD_MESSAGE_LIMIT ((size_t)1 << 20)

/* Each gets the first world's context, and tasks by their number in the attempt. None may destroy a world. */
struct world_handler {
    /* Starts muster-pmix with `fd` as its stdin. The agent owns the process, the caller the descriptor.
     * Its stderr should reach the user: Open MPI 5's own messages come out there. */
    int (*start_server)(void *context, int fd, struct error *error);
    /* Returns the result of world_create_spawned(), whose tasks it starts later. May take the programs. */
    struct world *(*spawn)(void *context, struct spawn_request *request, struct error *error);
    /* A program in this task entered or properly left MPI. A task may run several, one after another. */
    void (*joined)(void *context, int rank);
    void (*finalized)(void *context, int rank);
    void (*aborted)(void *context, int rank, int code);
    /* Answer with world_resized(), now or later, unless that program has gone. May change the request. */
    void (*resize)(void *context, int rank, struct size_request *request, int64_t ticket);
    /* Every local rank has entered a fence over the whole world. Answer with world_fence_done(). */
    void (*fence)(void *context, const char *data, size_t length);
    /* Has `data`, of at most WORLD_MESSAGE_LIMIT bytes, given to world_receive() on another node, which is a
     * position in the first world's layout. Delivery is later, reliable, and in order for each pair. */
    void (*send)(void *context, int node, const char *data, size_t length);
    /* The world cannot be served any more, as when muster-pmix has died. */
    void (*broken)(void *context, const char *why);
};

/* `scratch` and `handler` must outlive it. */
struct wireup *wireup_create(struct event_base *base, const struct scratch *scratch,
                             const struct world_handler *handler);
void wireup_destroy(struct wireup *wireup);

/* Once for each job: removes another launcher's wire-up variables and all that world_environment() sets,
 * and adds the settings that MPI libraries need, unless the user has chosen them. */
void wireup_prepare_environment(struct strings *env);

/* `node` is this node's position in `layout`, which must outlive the world. `name` is the same on every
 * node, unique, and unguessable. */
struct world *world_create(struct wireup *wireup, const char *name, const struct layout *layout, int node,
                           void *context, struct error *error);
/* A world on this node alone, which shares the server and the names of `first` and must not outlive it.
 * Its rank 0 is the attempt's task number `first_task`. */
struct world *world_create_spawned(struct world *first, const struct layout *layout, int first_task,
                                   struct error *error);
/* This node's tasks have ended, and its muster-pmix may be killed: that is no fault, and none is started
 * again. Other nodes may still ask things of `first`, so it must live until the whole attempt has ended. */
void world_close(struct world *first);
/* Also removes the world's temporary files: call it once its tasks and its server have gone. Takes NULL. */
void world_destroy(struct world *world);

/* MPI_UNIVERSE_SIZE: how many tasks the attempt can run with a core for each, and at least its first world.
 */
int world_universe_size(const struct world *world);

/* Appends a task's NAME=VALUE entries to `env`. `inherited` is the prepared environment that the task also
 * gets; a name that the user has set there is not added. */
void world_environment(const struct world *world, int rank, const struct strings *inherited,
                       struct strings *env);

/* Completes the oldest open fence with the data of every node, concatenated. */
void world_fence_done(struct world *world, const char *data, size_t length);

/* `failure` is NULL if the request was granted. */
void world_resized(struct world *first, int64_t ticket, const char *failure);

/* What another node gave to the handler's `send`. It may come before any local task has connected. */
void world_receive(struct world *first, int from_node, const char *data, size_t length);

/* Reports, now, all that tasks have already said, in this first world and in those spawned.
 * Called when one exits, so that its last word comes first. */
void world_poll(struct world *world);
