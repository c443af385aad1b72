/* The written form of an idset. */
#include "runtime/base/idset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"

/* Strided ranges that overlap others cannot stay ranges; this many members are spelled out at most. */
#define MOST_INTERLEAVED 1000000

struct ranges {
    struct idrange *items;
    size_t count;
};

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* A stored set may have millions of numbers, for which strtoll() is several times too slow. */
static inline bool scan_id(const char **cursor, int64_t *id)
{
    const char *start = skip_blanks(*cursor);
    const char *end = start;
    int64_t value = 0;
    for (; *end >= '0' && *end <= '9'; end++) {
        if (value >= INT64_MAX / 10 && value > (INT64_MAX - (*end - '0')) / 10) {
            errno = ERANGE;
            return false;
        }
        value = 10 * value + (*end - '0');
    }
    *id = value;
    *cursor = skip_blanks(end);
    return end > start;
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

/* Ranges that lie above all of `set` are appended to it, and the rest become `strays`. */
static int scan_ranges(const char *text, struct idset *set, struct ranges *strays, struct error *error)
{
    int64_t reach = idset_is_empty(set) ? IDSET_NONE : idset_last(set);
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
        if (range.stride > 1)
            range.last -= (range.last - range.first) % range.stride;
        if (range.first > reach) {
            idset_append(set, range);
            reach = range.last;
        } else {
            *ARRAY_PUSH(strays->items, strays->count) = range;
        }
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

static int add_strays(struct idset *set, struct ranges *ranges, struct error *error)
{
    for (size_t i = 0; i < idset_range_count(set); i++)
        *ARRAY_PUSH(ranges->items, ranges->count) = idset_range(set, i);
    if (untangle(ranges, error) < 0)
        return -1;
    idset_clear(set);
    for (size_t i = 0; i < ranges->count; i++) {
        if (!idset_is_empty(set) && ranges->items[i].first <= idset_last(set))
            idset_add_range(set, ranges->items[i].first, ranges->items[i].last);
        else
            idset_append(set, ranges->items[i]);
    }
    return 0;
}

int idset_parse(struct idset *set, const char *text, struct error *error)
{
    struct idset parsed = {0};
    struct ranges strays = {0};
    idset_copy(&parsed, set);
    bool failed = scan_ranges(text, &parsed, &strays, error) < 0 ||
                  (strays.count > 0 && add_strays(&parsed, &strays, error) < 0);
    idset_clear(failed ? &parsed : set);
    if (!failed)
        *set = parsed;
    free(strays.items);
    return failed ? -1 : 0;
}

static char *write_after(char *to, char mark, int64_t number)
{
    *to = mark;
    return number_write(to + 1, number);
}

static void format_within(const struct idset *set, struct buffer *out, size_t width)
{
    size_t start = out->length;
    for (size_t i = 0, count = idset_range_count(set); i < count; i++) {
        if (out->length - start > width) {
            buffer_append_text(out, ",...");
            return;
        }
        struct idrange range = idset_range(set, i);
        char *room = buffer_reserve(out, 3 * (1 + LONGEST_NUMBER));
        char *end = i ? write_after(room, ',', range.first) : number_write(room, range.first);
        if (range.last > range.first)
            end = write_after(end, '-', range.last);
        if (range.stride > 1)
            end = write_after(end, ':', range.stride);
        buffer_commit(out, (size_t)(end - room));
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
