#include "runtime/base/hostlist.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 9
#define LONGEST_NAME 300

struct expansion {
    struct strings *names;
    const char *end; /* of the item in hand */
    char name[LONGEST_NAME + MOST_DIGITS + 1];
    const char *problem;
};

/* Returns how many digits it read, or 0. */
static int read_number(const char **cursor, int *number)
{
    size_t digits = strspn(*cursor, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return 0;
    *number = (int)strtol(*cursor, NULL, 10);
    *cursor += digits;
    return (int)digits;
}

static bool skip(const char **cursor, const char *text)
{
    bool found = starts_with(*cursor, text);
    *cursor += found ? strlen(text) : 0;
    return found;
}

static void write_number(char *digits, int width, int number)
{
    for (; width > 0; number /= 10)
        digits[--width] = (char)('0' + number % 10);
}

static int width_of(int number, int least)
{
    int width = 1;
    for (; number >= 10; number /= 10)
        width++;
    return width > least ? width : least;
}

/* Each level of recursion lengthens the name, whose length is bounded. */
/* NOLINTBEGIN(misc-no-recursion) */
static void expand_from(struct expansion *expansion, const char *cursor, size_t length);

static void expand_ranges(struct expansion *expansion, const char *cursor, const char *rest, size_t length)
{
    do {
        int first = 0;
        int width = read_number(&cursor, &first);
        int last = first;
        if (!width || (skip(&cursor, "-") && !read_number(&cursor, &last)) || last < first ||
            (*cursor != ',' && *cursor != ']'))
            expansion->problem = "brackets hold rising ranges, as in n[1-4,08]";
        for (int number = first; number <= last && !expansion->problem; number++) {
            write_number(expansion->name + length, width_of(number, width), number);
            expand_from(expansion, rest, length + (size_t)width_of(number, width));
        }
    } while (!expansion->problem && skip(&cursor, ","));
}

/* The name's first `length` bytes are made, and `cursor` is at the text for the rest. */
static void expand_from(struct expansion *expansion, const char *cursor, size_t length)
{
    while (cursor < expansion->end && *cursor != '[' && length <= LONGEST_NAME)
        expansion->name[length++] = *cursor++;
    const char *close = memchr(cursor, ']', (size_t)(expansion->end - cursor));
    if (length > LONGEST_NAME)
        expansion->problem = "a name is too long";
    else if (length == 0 && cursor == expansion->end)
        expansion->problem = "a name is empty";
    else if (expansion->names->count >= MOST_HOSTS)
        expansion->problem = "it has more than the limit of 100000 names";
    else if (cursor == expansion->end)
        strings_adopt(expansion->names, xstrndup(expansion->name, length));
    else if (!close)
        expansion->problem = "a \"[\" is not closed";
    else
        expand_ranges(expansion, cursor + 1, close + 1, length);
}
/* NOLINTEND(misc-no-recursion) */

static const char *item_end(const char *text)
{
    for (bool inside = false; *text && (inside || *text != ','); text++)
        inside = *text == '[' || (inside && *text != ']');
    return text;
}

int hostlist_expand(const char *text, struct strings *names, struct error *error)
{
    struct expansion expansion = {.names = names};
    const char *cursor = text;
    /* Scripts that build a list often leave a comma at its end. */
    do {
        expansion.end = item_end(cursor);
        expand_from(&expansion, cursor, 0);
        cursor = expansion.end;
    } while (!expansion.problem && skip(&cursor, ",") && *cursor);
    return expansion.problem ? error_set(error, "\"%.200s\" is not a host list: %s", text, expansion.problem)
                             : 0;
}

int hostlist_counts(const char *text, int **counts, size_t *count, struct error *error)
{
    for (const char *cursor = text;;) {
        int number = 0;
        int times = 1;
        if (!read_number(&cursor, &number) || number == 0 ||
            (skip(&cursor, "(x") && !(read_number(&cursor, &times) && times > 0 && skip(&cursor, ")"))))
            break;
        if (*count + (size_t)times > MOST_HOSTS)
            return error_set(error, "\"%.200s\" has more than the limit of %d counts", text, MOST_HOSTS);
        for (; times > 0; times--)
            *ARRAY_PUSH(*counts, *count) = number;
        if (!*cursor)
            return 0;
        if (!skip(&cursor, ","))
            break;
    }
    return error_set(error, "\"%.200s\" is neither a number from 1 nor a list like 4(x2),2", text);
}
