#include "runtime/topology/slot_list.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 6

static bool read_number(const char **cursor, int *number)
{
    size_t digits = strspn(*cursor, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    *number = (int)strtol(*cursor, NULL, 10);
    *cursor += digits;
    return true;
}

static bool skip(const char **cursor, char character)
{
    bool found = **cursor == character;
    *cursor += found;
    return found;
}

/* `range` comes with the package of the range before it. */
static bool read_range(const char **cursor, struct slot_range *range)
{
    bool has_package = (*cursor)[strspn(*cursor, "0123456789")] == ':';
    if (has_package && !(read_number(cursor, &range->package) && skip(cursor, ':')))
        return false;
    range->first = 0;
    range->last = SLOT_ANY;
    if (skip(cursor, '*'))
        return true;
    if (!read_number(cursor, &range->first))
        return false;
    range->last = range->first;
    return !skip(cursor, '-') || (read_number(cursor, &range->last) && range->last >= range->first);
}

int slot_list_parse(struct slot_list *list, const char *text, struct error *error)
{
    struct slot_range range = {.package = SLOT_ANY};
    for (const char *cursor = text; read_range(&cursor, &range);) {
        *ARRAY_PUSH(list->ranges, list->count) = range;
        if (!*cursor)
            return 0;
        if (skip(&cursor, ';'))
            range.package = SLOT_ANY;
        else if (!skip(&cursor, ','))
            break;
    }
    return error_set(error, "\"%s\" is not a list of cores like 0,2-3, or of a package's cores like 1:0-2",
                     text);
}

int slot_list_check(const char *text, struct error *error)
{
    struct slot_list list = {0};
    int result = slot_list_parse(&list, text, error);
    free(list.ranges);
    return result;
}
