/* Where each task of a world runs: the result of placement. */
#pragma once

#include <hwloc.h>

#include "runtime/base/wire.h"
#include "runtime/topology/visibility.h"

struct placed_task {
    int program;                  /* position among the step's programs */
    int node;                     /* position among the layout's nodes */
    int local_rank;               /* from 0 on each node, in rank order */
    int cores;                    /* how many are its own, at least 1 */
    hwloc_cpuset_t cpus;          /* OS numbers; NULL when unbound */
    bool local_memory;            /* it is bound within one NUMA node */
    char *gpus;                   /* its own, as a visibility list; NULL for none */
    struct gpu_naming gpu_naming; /* of its node */
};

struct placed_node {
    int64_t id;
    char *host; /* two nodes may have the same */
};

struct layout {
    struct placed_task *tasks; /* by rank */
    size_t size;
    int node_count;
    struct placed_node *nodes; /* `node_count` of them; may be NULL where there is one */
    bool oversubscribed;       /* some node has more tasks than cores, so they should yield when idle */
};

/* The task's CPUs as "0-3,8", to free, or NULL if it is not bound. */
char *placed_task_cpus(const struct placed_task *task);

int layout_local_size(const struct layout *layout, int node);
/* `layout` is zeroed. */
void layout_copy(struct layout *layout, const struct layout *source);
void layout_transfer(struct wire *wire, struct layout *layout);
void layout_clear(struct layout *layout);
