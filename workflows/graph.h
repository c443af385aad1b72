/* Named things that depend on one another: steps on steps, variables on variables. A zeroed graph is empty.
 */
#pragma once

#include "workflows/diagnostics.h"

struct edge {
    size_t target;
    struct position at; /* where the dependence is written */
};

struct vertex {
    const char *name; /* borrowed */
    struct edge *edges;
    size_t edge_count;
};

struct graph {
    struct vertex *vertices;
    size_t count;
};

void graph_add_vertex(struct graph *graph, const char *name);
void graph_add_edge(struct graph *graph, size_t source, size_t target, struct position at);

/* Returns the vertices' positions, to free: each after those it depends on, and otherwise in their own order.
 * Reports each cycle as one among `what`, with `fix`. Takes linear time, and does not recurse. */
NEVER_NULL size_t *graph_order(const struct graph *graph, const char *what, const char *fix,
                               struct diagnostics *list);

void graph_clear(struct graph *graph);
