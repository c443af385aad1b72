/* Sets of numbers from 0 to 2^63-1, held as ranges, so that size follows raggedness and not count.
 * A zeroed set is empty. Changes near the previous change take constant time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/buffer.h"

#define IDSET_NONE INT64_C(-1)

struct idrange {
    int64_t first;
    int64_t last; /* a member */
    int64_t stride;
};

/* Private. Ranges ascend, their spans do not overlap, and the unused slots lie at `gap`. */
struct idset {
    char *slots;
    uint32_t count;
    uint32_t capacity;
    uint32_t gap;
    bool is_wide; /* slots are whole ranges; until one has a stride or passes 2^32-1, they are a third of that
                   */
};

void idset_clear(struct idset *set);

/* Adds "3,7,20-30:5", in any order; repeats count once. On failure the set is unchanged. */
int idset_parse(struct idset *set, const char *text, struct error *error);
/* Appends the compact form. */
void idset_format(const struct idset *set, struct buffer *out);
/* The compact form for people, to free: past about `width` characters it ends in ",...". */
NEVER_NULL char *idset_brief(const struct idset *set, size_t width);

void idset_add(struct idset *set, int64_t id);
void idset_add_range(struct idset *set, int64_t first, int64_t last);
/* Adds a range that lies wholly above every member. */
void idset_append(struct idset *set, struct idrange range);
void idset_remove(struct idset *set, int64_t id);
void idset_remove_range(struct idset *set, int64_t first, int64_t last);
/* Replaces the members of `set`. */
void idset_copy(struct idset *set, const struct idset *source);
/* For these two, `other` has no strides. */
void idset_unite(struct idset *set, const struct idset *other);
void idset_subtract(struct idset *set, const struct idset *other);

void idset_intersect(struct idset *set, const struct idset *other);

bool idset_is_empty(const struct idset *set);
bool idset_contains(const struct idset *set, int64_t id);
/* Takes time in proportion to the number of ranges. */
uint64_t idset_count(const struct idset *set);
/* The least member above `id`, or IDSET_NONE. Start with IDSET_NONE. */
int64_t idset_next(const struct idset *set, int64_t id);

/* The set is not empty. */
int64_t idset_last(const struct idset *set);

size_t idset_range_count(const struct idset *set);
struct idrange idset_range(const struct idset *set, size_t number);
uint64_t idrange_count(struct idrange range);
