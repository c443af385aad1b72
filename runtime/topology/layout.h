/* Where each task of a world runs: the result of placement. */
#pragma once

#include <hwloc.h>

#include "runtime/base/wire.h"

struct placed_task {
    int program;         /* position among the step's programs */
    int node;            /* position among the layout's nodes */
    int local_rank;      /* from 0 on each node, in rank order */
    int cores;           /* how many are its own, at least 1 */
    hwloc_cpuset_t cpus; /* OS numbers; NULL when unbound */
};

struct layout {
    struct placed_task *tasks; /* by rank */
    size_t size;
    int node_count;
    bool oversubscribed; /* some node has more tasks than cores, so they should yield when idle */
};

int layout_local_size(const struct layout *layout, int node);
void layout_transfer(struct wire *wire, struct layout *layout);
void layout_clear(struct layout *layout);
