#include "runtime/wireup/pmi_mapping.h"

#include <stdlib.h>

/* What MPICH 4's 1,024-byte line leaves for a value. */
#define MAPPING_LIMIT 672

/* Each rank's node, to free, with nodes numbered in the order of their first ranks. MPICH repeats a mapping
 * not from its start, but from its node 0. */
static int *renumber_nodes(const struct layout *layout)
{
    int *nodes = xcalloc(layout->size, sizeof *nodes);
    int *ordinals = xcalloc((size_t)layout->node_count, sizeof *ordinals); /* from 1 */
    int count = 0;
    for (size_t rank = 0; rank < layout->size; rank++) {
        int *ordinal = &ordinals[layout->tasks[rank].node];
        *ordinal = *ordinal ? *ordinal : ++count;
        nodes[rank] = *ordinal - 1;
    }
    free(ordinals);
    return nodes;
}

/* The fewest ranks after which the nodes repeat. `border[i]` is the length of the longest run that both
 * begins and ends ranks 0 to i, short of all of them. */
static size_t shortest_period(const int *nodes, size_t size)
{
    size_t *border = xcalloc(size, sizeof *border);
    size_t length = 0;
    for (size_t rank = 1; rank < size; rank++) {
        while (length > 0 && nodes[rank] != nodes[length])
            length = border[length - 1];
        length += nodes[rank] == nodes[length];
        border[rank] = length;
    }
    free(border);
    return size - length;
}

/* How many ranks, from `rank` and below `end`, are on `node` in a row. */
static size_t run_length(const int *nodes, size_t rank, size_t end, int node)
{
    size_t length = 0;
    while (rank + length < end && nodes[rank + length] == node)
        length++;
    return length;
}

char *pmi_mapping_format(const struct layout *layout)
{
    int *nodes = renumber_nodes(layout);
    size_t period = shortest_period(nodes, layout->size);
    struct buffer text = {0};
    buffer_append_text(&text, "(vector");
    for (size_t rank = 0; rank < period;) {
        int first = nodes[rank];
        size_t each = run_length(nodes, rank, period, first);
        int count = 0;
        for (; run_length(nodes, rank, period, first + count) == each; count++)
            rank += each;
        buffer_printf(&text, ",(%d,%d,%zu)", first, count, each);
    }
    free(nodes);
    buffer_append_text(&text, ")");
    if (text.length <= MAPPING_LIMIT)
        return buffer_take(&text);
    buffer_clear(&text);
    return NULL;
}
