#include "runtime/base/idset.h"

#include <stdlib.h>
#include <string.h>

struct narrow_range {
    uint32_t first;
    uint32_t last;
};

void idset_clear(struct idset *set)
{
    free(set->slots);
    *set = (struct idset){0};
}

static size_t slot_size(const struct idset *set)
{
    return set->is_wide ? sizeof(struct idrange) : sizeof(struct narrow_range);
}

static inline struct idrange slot_get(const struct idset *set, size_t slot)
{
    if (set->is_wide)
        return ((const struct idrange *)set->slots)[slot];
    struct narrow_range range = ((const struct narrow_range *)set->slots)[slot];
    return (struct idrange){range.first, range.last, 1};
}

static inline struct idrange range_at(const struct idset *set, size_t number)
{
    return slot_get(set, number < set->gap ? number : number + set->capacity - set->count);
}

size_t idset_range_count(const struct idset *set)
{
    return set->count;
}

struct idrange idset_range(const struct idset *set, size_t number)
{
    return range_at(set, number);
}

uint64_t idrange_count(struct idrange range)
{
    int64_t span = range.last - range.first;
    return (uint64_t)(range.stride > 1 ? span / range.stride : span) + 1;
}

/* The number of the first range that does not end below `id`. */
static size_t find(const struct idset *set, int64_t id)
{
    size_t low = 0;
    size_t high = set->count;
    /* Work moves along a set, so the answer is most often beside the previous change. */
    if (set->gap >= 2 && range_at(set, set->gap - 2).last < id)
        low = set->gap - 1;
    if (set->gap < set->count && range_at(set, set->gap).last >= id)
        high = set->gap;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (range_at(set, middle).last < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void move_gap(struct idset *set, size_t to)
{
    size_t size = slot_size(set);
    size_t width = set->capacity - set->count;
    if (to < set->gap)
        memmove(set->slots + (to + width) * size, set->slots + to * size, (set->gap - to) * size);
    else if (to > set->gap)
        memmove(set->slots + set->gap * size, set->slots + (set->gap + width) * size, (to - set->gap) * size);
    set->gap = (uint32_t)to;
}

static void delete_before_gap(struct idset *set, size_t count)
{
    set->gap -= (uint32_t)count;
    set->count -= (uint32_t)count;
}

static void grow(struct idset *set)
{
    size_t gap = set->gap;
    set->gap = set->count;
    set->capacity = set->capacity ? 2 * set->capacity : 1;
    /* The capacity has wrapped, which is as good as running out of memory. */
    set->slots = must(set->capacity ? reallocarray(set->slots, set->capacity, slot_size(set)) : NULL);
    move_gap(set, gap);
}

static void widen(struct idset *set)
{
    struct idrange *wide = xcalloc(set->capacity, sizeof *wide);
    for (size_t i = 0; i < set->count; i++)
        wide[i < set->gap ? i : i + set->capacity - set->count] = range_at(set, i);
    free(set->slots);
    set->slots = (char *)wide;
    set->is_wide = true;
}

static inline void insert_at_gap(struct idset *set, struct idrange range)
{
    if (set->count == set->capacity)
        grow(set);
    if (!set->is_wide && (range.stride > 1 || (uint64_t)range.last > UINT32_MAX))
        widen(set);
    if (set->is_wide)
        ((struct idrange *)set->slots)[set->gap] = range;
    else
        ((struct narrow_range *)set->slots)[set->gap] =
            (struct narrow_range){(uint32_t)range.first, (uint32_t)range.last};
    set->gap++;
    set->count++;
}

/* Inserts, and joins the range with neighbours that it touches. */
static void join_at_gap(struct idset *set, struct idrange range)
{
    if (range.stride == 1 || range.first == range.last) {
        range.stride = 1;
        if (set->gap > 0 && slot_get(set, set->gap - 1).stride == 1 &&
            slot_get(set, set->gap - 1).last == range.first - 1) {
            range.first = slot_get(set, set->gap - 1).first;
            delete_before_gap(set, 1);
        }
        if (set->gap < set->count && range_at(set, set->gap).stride == 1 &&
            range_at(set, set->gap).first - 1 == range.last) {
            range.last = range_at(set, set->gap).last;
            set->count--;
        }
    }
    insert_at_gap(set, range);
}

/* The least member of `range` that is at least `id`, which is at most its last. */
static int64_t member_from(struct idrange range, int64_t id)
{
    if (id <= range.first)
        return range.first;
    return range.stride > 1 ? range.last - (range.last - id) / range.stride * range.stride : id;
}

/* Leaves the gap where the removed span was. */
void idset_remove_range(struct idset *set, int64_t first, int64_t last)
{
    size_t from = find(set, first);
    size_t to = from;
    while (to < set->count && idset_range(set, to).first <= last)
        to++;
    move_gap(set, to);
    if (from == to)
        return;
    struct idrange below = slot_get(set, from);
    struct idrange above = slot_get(set, to - 1);
    delete_before_gap(set, to - from);
    if (below.first < first) {
        below.last = member_from(below, first) - below.stride;
        join_at_gap(set, below);
    }
    if (above.last > last) {
        above.first = member_from(above, last + 1);
        join_at_gap(set, above);
        move_gap(set, set->gap - 1);
    }
}

void idset_remove(struct idset *set, int64_t id)
{
    idset_remove_range(set, id, id);
}

void idset_add_range(struct idset *set, int64_t first, int64_t last)
{
    idset_remove_range(set, first, last);
    join_at_gap(set, (struct idrange){first, last, 1});
}

void idset_add(struct idset *set, int64_t id)
{
    if (!idset_contains(set, id))
        idset_add_range(set, id, id);
}

void idset_append(struct idset *set, struct idrange range)
{
    if (set->gap != set->count)
        move_gap(set, set->count);
    if (range.stride == 1 && (set->count == 0 || slot_get(set, set->count - 1).last < range.first - 1))
        insert_at_gap(set, range);
    else
        join_at_gap(set, range);
}

void idset_copy(struct idset *set, const struct idset *source)
{
    idset_clear(set);
    for (size_t i = 0; i < source->count; i++)
        idset_append(set, idset_range(source, i));
}

void idset_unite(struct idset *set, const struct idset *other)
{
    for (size_t i = 0; i < other->count; i++)
        idset_add_range(set, idset_range(other, i).first, idset_range(other, i).last);
}

void idset_subtract(struct idset *set, const struct idset *other)
{
    for (size_t i = 0; i < other->count; i++)
        idset_remove_range(set, idset_range(other, i).first, idset_range(other, i).last);
}

static bool is_member(struct idrange range, int64_t id)
{
    return (id - range.first) % range.stride == 0;
}

/* Common members recur at a fixed stride, so the first two give them all. The spans overlap. */
static void append_common(struct idset *set, struct idrange a, struct idrange b)
{
    struct idrange sparse = a.stride > b.stride ? a : b;
    struct idrange dense = a.stride > b.stride ? b : a;
    int64_t last = a.last < b.last ? a.last : b.last;
    int64_t found[2];
    int count = 0;
    int64_t id = member_from(sparse, dense.first);
    for (int64_t misses = 0; id <= last && misses < dense.stride; id += sparse.stride) {
        misses = is_member(dense, id) ? 0 : misses + 1;
        if (misses == 0)
            found[count++] = id;
        if (count == 2 || last - id < sparse.stride)
            break;
    }
    int64_t stride = count == 2 ? found[1] - found[0] : 1;
    if (count > 0)
        idset_append(set, (struct idrange){
                              found[0], count == 2 ? last - (last - found[0]) % stride : found[0], stride});
}

void idset_intersect(struct idset *set, const struct idset *other)
{
    struct idset common = {0};
    for (size_t i = 0; i < set->count; i++) {
        struct idrange range = idset_range(set, i);
        for (size_t k = find(other, range.first);
             k < other->count && idset_range(other, k).first <= range.last; k++)
            append_common(&common, range, idset_range(other, k));
    }
    idset_clear(set);
    *set = common;
}

int64_t idset_last(const struct idset *set)
{
    return idset_range(set, set->count - 1).last;
}

bool idset_is_empty(const struct idset *set)
{
    return set->count == 0;
}

bool idset_contains(const struct idset *set, int64_t id)
{
    return id >= 0 && idset_next(set, id - 1) == id;
}

uint64_t idset_count(const struct idset *set)
{
    uint64_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += idrange_count(idset_range(set, i));
    return count;
}

int64_t idset_next(const struct idset *set, int64_t id)
{
    size_t number = id == INT64_MAX ? set->count : find(set, id + 1);
    return number == set->count ? IDSET_NONE : member_from(idset_range(set, number), id + 1);
}
