#include "runtime/model/numbering.h"

#include <stdlib.h>
#include <sys/param.h>

void numbering_init(struct numbering *numbering, const struct idset *indices)
{
    size_t count = idset_range_count(indices);
    numbering->indices = indices;
    numbering->first_positions = xcalloc(count, sizeof *numbering->first_positions);
    uint64_t position = 0;
    for (size_t i = 0; i < count; i++) {
        numbering->first_positions[i] = (int64_t)position;
        position += idrange_count(idset_range(indices, i));
    }
    numbering->last_position = (int64_t)(position - 1);
}

void numbering_clear(struct numbering *numbering)
{
    free(numbering->first_positions);
    *numbering = (struct numbering){0};
}

/* The last range that starts at or before `value`, which is a position or an index. */
static size_t find_range(const struct numbering *numbering, int64_t value, bool by_position)
{
    size_t low = 0;
    size_t high = idset_range_count(numbering->indices);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        int64_t start =
            by_position ? numbering->first_positions[middle] : idset_range(numbering->indices, middle).first;
        if (start <= value)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int64_t numbering_index(const struct numbering *numbering, int64_t position)
{
    size_t number = find_range(numbering, position, true);
    struct idrange range = idset_range(numbering->indices, number);
    return range.first + (position - numbering->first_positions[number]) * range.stride;
}

int64_t numbering_position(const struct numbering *numbering, int64_t index)
{
    if (!idset_contains(numbering->indices, index))
        return IDSET_NONE;
    size_t number = find_range(numbering, index, false);
    struct idrange range = idset_range(numbering->indices, number);
    return numbering->first_positions[number] + (index - range.first) / range.stride;
}

void numbering_select(const struct numbering *numbering, const struct idset *positions, struct idset *indices)
{
    for (size_t i = 0; i < idset_range_count(positions); i++) {
        struct idrange wanted = idset_range(positions, i);
        int64_t first = numbering_index(numbering, wanted.first);
        int64_t last = numbering_index(numbering, wanted.last);
        size_t last_number = find_range(numbering, last, false);
        for (size_t number = find_range(numbering, first, false); number <= last_number; number++) {
            struct idrange range = idset_range(numbering->indices, number);
            idset_append(indices,
                         (struct idrange){MAX(range.first, first), MIN(range.last, last), range.stride});
        }
    }
}

void numbering_locate(const struct numbering *numbering, const struct idset *indices, struct idset *positions)
{
    struct idset common = {0};
    idset_copy(&common, indices);
    idset_intersect(&common, numbering->indices);
    for (size_t i = 0; i < idset_range_count(&common); i++) {
        struct idrange range = idset_range(&common, i);
        int64_t first = numbering_position(numbering, range.first);
        int64_t last = numbering_position(numbering, range.last);
        if ((uint64_t)(last - first) + 1 == idrange_count(range)) {
            idset_add_range(positions, first, last);
            continue;
        }
        /* Positions are plain ranges, so a sparser stride than the step's own is spelled out. */
        for (uint64_t n = 0; n < idrange_count(range); n++)
            idset_add(positions, numbering_position(numbering, range.first + (int64_t)n * range.stride));
    }
    idset_clear(&common);
}
