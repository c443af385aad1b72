#include "runtime/wireup/pmi_mapping.h"

/* What MPICH 4's 1,024-byte line leaves for a value. */
#define MAPPING_LIMIT 672

static bool repeats_every(const struct layout *layout, size_t period)
{
    for (size_t rank = period; rank < layout->size; rank++)
        if (layout->tasks[rank].node != layout->tasks[rank - period].node)
            return false;
    return true;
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
    size_t period = 1;
    while (!repeats_every(layout, period))
        period++;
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
