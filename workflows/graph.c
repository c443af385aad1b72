#include "workflows/graph.h"

#include <stdint.h>
#include <stdlib.h>

/* Of a longer cycle, only this many names are shown. */
#define MOST_NAMED 12

#define UNSEEN 0
#define ORDERED SIZE_MAX

struct visit {
    size_t vertex;
    size_t next_edge;
};

/* A depth-first search. */
struct search {
    const struct graph *graph;
    const char *what;
    const char *fix;
    struct diagnostics *list;
    struct visit *path;
    size_t depth;
    size_t *marks; /* for each vertex: UNSEEN, ORDERED, or its depth on the path, from 1 */
    size_t *order;
    size_t ordered;
};

void graph_add_vertex(struct graph *graph, const char *name)
{
    ARRAY_PUSH(graph->vertices, graph->count)->name = name;
}

void graph_add_edge(struct graph *graph, size_t source, size_t target, struct position at)
{
    struct vertex *vertex = &graph->vertices[source];
    *ARRAY_PUSH(vertex->edges, vertex->edge_count) = (struct edge){target, at};
}

static const char *name_on_path(const struct search *search, size_t place)
{
    return search->graph->vertices[search->path[place].vertex].name;
}

/* `edge` leads from the end of the path back into it. */
static void report_cycle(const struct search *search, const struct edge *edge)
{
    size_t first = search->marks[edge->target] - 1;
    size_t last = search->depth - 1;
    struct buffer chain = {0};
    for (size_t place = first; place < last && place < first + MOST_NAMED; place++)
        buffer_printf(&chain, "%s -> ", name_on_path(search, place));
    if (last - first > MOST_NAMED)
        buffer_printf(&chain, "(%zu more) -> ", last - first - MOST_NAMED);
    diagnose(search->list, edge->at, "%s form a cycle: %s -> %s%s", search->what, name_on_path(search, last),
             buffer_text(&chain), name_on_path(search, last));
    advise(search->list, "%s", search->fix);
    buffer_clear(&chain);
}

static void enter(struct search *search, size_t vertex)
{
    search->path[search->depth++] = (struct visit){vertex, 0};
    search->marks[vertex] = search->depth;
}

static void search_from(struct search *search, size_t start)
{
    enter(search, start);
    while (search->depth > 0) {
        struct visit *visit = &search->path[search->depth - 1];
        const struct vertex *vertex = &search->graph->vertices[visit->vertex];
        if (visit->next_edge == vertex->edge_count) {
            search->marks[visit->vertex] = ORDERED;
            search->order[search->ordered++] = visit->vertex;
            search->depth--;
            continue;
        }
        const struct edge *edge = &vertex->edges[visit->next_edge++];
        if (search->marks[edge->target] == UNSEEN)
            enter(search, edge->target);
        else if (search->marks[edge->target] != ORDERED && diagnostics_admit(search->list, edge->at))
            report_cycle(search, edge);
    }
}

size_t *graph_order(const struct graph *graph, const char *what, const char *fix, struct diagnostics *list)
{
    struct search search = {
        .graph = graph,
        .what = what,
        .fix = fix,
        .list = list,
        .path = xcalloc(graph->count, sizeof *search.path),
        .marks = xcalloc(graph->count, sizeof *search.marks),
        .order = xcalloc(graph->count, sizeof *search.order),
    };
    for (size_t vertex = 0; vertex < graph->count; vertex++)
        if (search.marks[vertex] == UNSEEN)
            search_from(&search, vertex);
    free(search.path);
    free(search.marks);
    return search.order;
}

void graph_clear(struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        free(graph->vertices[i].edges);
    free(graph->vertices);
    *graph = (struct graph){0};
}
