#include "runtime/wireup/pmi_mapping.h"

#include <stdlib.h>

/* What MPICH 4's 1,024-byte line leaves for a value. */
#define MAPPING_LIMIT 672

/* The fewest ranks after which the nodes repeat. `border[i]` is the length of the longest run that both
 * begins and ends ranks 0 to i, short of all of them. */
static size_t shortest_period(const struct layout *layout)
{
    const struct placed_task *tasks = layout->tasks;
    size_t *border = xcalloc(layout->size, sizeof *border);
    size_t length = 0;
    for (size_t rank = 1; rank < layout->size; rank++) {
        while (length > 0 && tasks[rank].node != tasks[length].node)
            length = border[length - 1];
        length += tasks[rank].node == tasks[length].node;
        border[rank] = length;
    }
    free(border);
    return layout->size - length;
}

/* How many ranks, from `rank` and below `end`, are on `node` in a row. */
static size_t run_length(const struct layout *layout, size_t rank, size_t end, int node)
{
    size_t length = 0;
    while (rank + length < end && layout->tasks[rank + length].node == node)
        length++;
    return length;
}

char *pmi_mapping_format(const struct layout *layout)
{
    size_t period = shortest_period(layout);
    struct buffer text = {0};
    buffer_append_text(&text, "(vector");
    for (size_t rank = 0; rank < period;) {
        int first = layout->tasks[rank].node;
        size_t each = run_length(layout, rank, period, first);
        int nodes = 0;
        for (; run_length(layout, rank, period, first + nodes) == each; nodes++)
            rank += each;
        buffer_printf(&text, ",(%d,%d,%zu)", first, nodes, each);
    }
    buffer_append_text(&text, ")");
    if (text.length <= MAPPING_LIMIT)
        return buffer_take(&text);
    buffer_clear(&text);
    return NULL;
}
