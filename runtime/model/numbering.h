/* Pairs a step's indices with their positions 0, 1, 2... in ascending order. The model keeps its sets by
 * position, where a strided set such as 0-1000000:10 is one plain range. */
#pragma once

#include "runtime/base/idset.h"

struct numbering {
    const struct idset *indices;
    int64_t *first_positions; /* of each range */
    int64_t last_position;
};

/* `indices` is not empty, and must outlive the numbering. */
void numbering_init(struct numbering *numbering, const struct idset *indices);
void numbering_clear(struct numbering *numbering);

int64_t numbering_index(const struct numbering *numbering, int64_t position);
/* IDSET_NONE if `index` is not one of them. */
int64_t numbering_position(const struct numbering *numbering, int64_t index);
/* Fills the empty set `indices` with those at `positions`. */
void numbering_select(const struct numbering *numbering, const struct idset *positions,
                      struct idset *indices);

/* The reverse: fills the empty set `positions` with those of `indices`, passing over any that it lacks. */
void numbering_locate(const struct numbering *numbering, const struct idset *indices,
                      struct idset *positions);
