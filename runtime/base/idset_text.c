/* The written form of an idset. */
#include "runtime/base/idset.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Strided ranges that overlap others cannot stay ranges; this many members are spelled out at most. */
#define MOST_INTERLEAVED 1000000

struct ranges {
    struct idrange *items;
    size_t count;
};

static bool scan_id(const char **cursor, int64_t *id)
{
    const char *start = *cursor + strspn(*cursor, " \t");
    if (!isdigit((unsigned char)*start))
        return false;
    char *end;
    errno = 0;
    *id = strtoll(start, &end, 10);
    *cursor = end + strspn(end, " \t");
    return errno == 0;
}

static bool scan_range(const char **cursor, struct idrange *range)
{
    if (!scan_id(cursor, &range->first))
        return false;
    range->last = range->first;
    range->stride = 1;
    if (**cursor == '-') {
        ++*cursor;
        if (!scan_id(cursor, &range->last))
            return false;
        if (**cursor == ':') {
            ++*cursor;
            if (!scan_id(cursor, &range->stride))
                return false;
        }
    }
    return **cursor == ',' || **cursor == '\0';
}

static int scan_ranges(const char *text, struct ranges *ranges, struct error *error)
{
    for (const char *cursor = text;; cursor++) {
        const char *start = cursor;
        struct idrange range;
        errno = 0;
        if (!scan_range(&cursor, &range)) {
            int length = (int)strcspn(start, ",");
            if (errno == ERANGE)
                return error_set(error, "\"%.*s\" is over the limit of %" PRId64, length, start, INT64_MAX);
            return error_set(error,
                             "\"%.*s\" is not a number or a range: write a set like 10-19 or 3,7,20-30:5",
                             length, start);
        }
        if (range.last < range.first)
            return error_set(error,
                             "the range %" PRId64 "-%" PRId64 " runs backwards: write %" PRId64 "-%" PRId64,
                             range.first, range.last, range.last, range.first);
        if (range.stride == 0)
            return error_set(error, "the range \"%.*s\" has a stride of 0: use 1 or more",
                             (int)(cursor - start), start);
        range.last -= (range.last - range.first) % range.stride;
        *ARRAY_PUSH(ranges->items, ranges->count) = range;
        if (!*cursor)
            return 0;
    }
}

static int by_first(const void *left, const void *right)
{
    const struct idrange *a = left;
    const struct idrange *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Replaces each strided range whose span meets another's by its members, and sorts. */
static int untangle(struct ranges *ranges, struct error *error)
{
    size_t count = ranges->count;
    size_t ordered = 1;
    while (ordered < count && ranges->items[ordered - 1].first <= ranges->items[ordered].first)
        ordered++;
    if (ordered < count)
        qsort(ranges->items, count, sizeof *ranges->items, by_first);
    uint64_t spelled = 0;
    int64_t reach = IDSET_NONE;
    for (size_t i = 0; i < count; i++) {
        struct idrange range = ranges->items[i];
        bool overlaps = range.first <= reach || (i + 1 < count && ranges->items[i + 1].first <= range.last);
        reach = range.last > reach ? range.last : reach;
        if (!overlaps || range.stride == 1)
            continue;
        spelled += idrange_count(range);
        if (spelled > MOST_INTERLEAVED)
            return error_set(error,
                             "strided ranges that overlap others may have %d members at most: separate them",
                             MOST_INTERLEAVED);
        ranges->items[i] = (struct idrange){range.first, range.first, 1};
        for (int64_t id = range.last; id > range.first; id -= range.stride)
            *ARRAY_PUSH(ranges->items, ranges->count) = (struct idrange){id, id, 1};
    }
    if (spelled)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, by_first);
    return 0;
}

int idset_parse(struct idset *set, const char *text, struct error *error)
{
    struct ranges ranges = {0};
    for (size_t i = 0; i < idset_range_count(set); i++)
        *ARRAY_PUSH(ranges.items, ranges.count) = idset_range(set, i);
    int result = scan_ranges(text, &ranges, error) < 0 ? -1 : untangle(&ranges, error);
    if (result == 0) {
        idset_clear(set);
        for (size_t i = 0; i < ranges.count; i++) {
            if (!idset_is_empty(set) && ranges.items[i].first <= idset_last(set))
                idset_add_range(set, ranges.items[i].first, ranges.items[i].last);
            else
                idset_append(set, ranges.items[i]);
        }
    }
    free(ranges.items);
    return result;
}

static void append_number(struct buffer *out, const char *before, int64_t number)
{
    buffer_append_text(out, before);
    buffer_append_number(out, number);
}

static void format_within(const struct idset *set, struct buffer *out, size_t width)
{
    size_t start = out->length;
    for (size_t i = 0; i < idset_range_count(set); i++) {
        if (out->length - start > width) {
            buffer_append_text(out, ",...");
            return;
        }
        struct idrange range = idset_range(set, i);
        append_number(out, i ? "," : "", range.first);
        if (range.last > range.first)
            append_number(out, "-", range.last);
        if (range.stride > 1)
            append_number(out, ":", range.stride);
    }
}

void idset_format(const struct idset *set, struct buffer *out)
{
    format_within(set, out, SIZE_MAX);
}

char *idset_brief(const struct idset *set, size_t width)
{
    struct buffer out = {0};
    format_within(set, &out, width);
    return buffer_take(&out);
}
