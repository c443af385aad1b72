#include "runtime/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_MS (36500 * DAY)
#define LARGEST_BYTES 0x1p60

static const char size_prefixes[] = "KMGTP";

int number_parse(const char *text, int64_t least, int64_t most, int64_t *number, struct error *error)
{
    const char *digits = text + (*text == '-');
    if (!*digits || digits[strspn(digits, DIGITS)])
        return error_set(error, "\"%s\" is not a whole number", text);
    errno = 0;
    int64_t value = strtoll(text, NULL, 10);
    if (errno || value < least || value > most)
        return error_set(error, "%s is out of range: use %" PRId64 " to %" PRId64, text, least, most);
    *number = value;
    return 0;
}

char *number_write(char *to, int64_t number)
{
    uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0)
        *to++ = '-';
    char *end = to + 1;
    for (uint64_t power = 10; power <= size; power *= 10)
        end++;
    char *digit = end;
    for (; size >= 100; size /= 100) {
        unsigned pair = (unsigned)(size % 100);
        *--digit = (char)('0' + pair % 10);
        *--digit = (char)('0' + pair / 10);
    }
    digit[-1] = (char)('0' + size % 10);
    if (size >= 10)
        digit[-2] = (char)('0' + size / 10);
    return end;
}

struct quantity number_format(int64_t number)
{
    struct quantity result = {{0}};
    number_write(result.text, number);
    return result;
}

/* Reads "12" or "1.5" and the spaces after it. */
static bool scan_decimal(const char **cursor, double *value)
{
    const char *end = *cursor + strspn(*cursor, DIGITS);
    if (end == *cursor)
        return false;
    if (end[0] == '.' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    char *parsed;
    *value = strtod(*cursor, &parsed);
    *cursor = end + strspn(end, " ");
    return parsed == end;
}

static double size_unit(const char *unit)
{
    if (strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = *unit ? strchr(size_prefixes, toupper((unsigned char)*unit)) : NULL;
    if (!prefix || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return (double)(INT64_C(1024) << (10 * (prefix - size_prefixes)));
}

int size_parse(const char *text, int64_t *bytes, struct error *error)
{
    const char *unit = text;
    double value;
    if (!scan_decimal(&unit, &value) || (*unit && size_unit(unit) == 0))
        return error_set(error, "\"%s\" is not a size: write it like 512M, 2GB or 1.5 GiB", text);
    if (!*unit && value != 0)
        return error_set(error, "the size \"%s\" has no unit: write %sM or %sG", text, text, text);
    value *= size_unit(unit);
    if (value > LARGEST_BYTES)
        return error_set(error, "the size \"%s\" is over the limit of 1024P", text);
    *bytes = (int64_t)value;
    return 0;
}

struct quantity size_format(int64_t bytes)
{
    struct quantity result;
    double value = (double)bytes;
    char unit = 'B';
    for (const char *prefix = size_prefixes; *prefix && value >= 1024; prefix++) {
        value /= 1024;
        unit = *prefix;
    }
    snprintf(result.text, sizeof result.text, "%.*f%c", value == (double)(int64_t)value ? 0 : 1, value, unit);
    return result;
}

static int64_t scan_time_unit(const char **cursor)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {
        {"ms", 1},     {"s", SECOND},   {"sec", SECOND},    {"second", SECOND},
        {"m", MINUTE}, {"min", MINUTE}, {"minute", MINUTE}, {"h", HOUR},
        {"hr", HOUR},  {"hour", HOUR},  {"d", DAY},         {"day", DAY},
    };
    const char *word = *cursor;
    size_t length = 0;
    while (isalpha((unsigned char)word[length]))
        length++;
    *cursor += length + strspn(word + length, " ");
    if (length > 2 && word[length - 1] == 's')
        length--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(word, units[i].name, length) == 0)
            return units[i].ms;
    return 0;
}

/* Units run from large to small, so a slip like "1m30m" is caught. */
static bool scan_with_units(const char *text, double *ms)
{
    int64_t previous = INT64_MAX;
    do {
        double value;
        int64_t unit = scan_decimal(&text, &value) ? scan_time_unit(&text) : 0;
        if (unit == 0 || unit >= previous)
            return false;
        *ms += value * (double)unit;
        previous = unit;
    } while (*text);
    return true;
}

static bool scan_clock(const char *text, double *ms)
{
    double days = 0;
    double hours;
    double minutes;
    double seconds;
    if (strchr(text, '-') && (!scan_decimal(&text, &days) || *text++ != '-'))
        return false;
    if (!scan_decimal(&text, &hours) || *text++ != ':' || !scan_decimal(&text, &minutes) || *text++ != ':' ||
        !scan_decimal(&text, &seconds) || *text || minutes >= 60 || seconds >= 60)
        return false;
    *ms = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
    return true;
}

static int explain_duration(const char *text, struct error *error)
{
    const char *rest = text;
    double first;
    double second;
    if (scan_decimal(&rest, &first)) {
        if (!*rest)
            return error_set(error, "the time \"%s\" has no unit: write %ss, %sm or %sh", text, text, text,
                             text);
        if (*rest++ == ':' && scan_decimal(&rest, &second) && !*rest)
            return error_set(error, "the time \"%s\" is ambiguous: write %gh%gm or %gm%gs", text, first,
                             second, first, second);
    }
    return error_set(error, "\"%s\" is not a time: write it like 90s, 1h30m, HH:MM:SS or D-HH:MM:SS", text);
}

int duration_parse(const char *text, int64_t *ms, struct error *error)
{
    double value = 0;
    if (strcmp(text, "0") != 0 && !scan_clock(text, &value) && !scan_with_units(text, &value))
        return explain_duration(text, error);
    if (value > (double)LONGEST_MS)
        return error_set(error, "the time \"%s\" is over the limit of 100 years", text);
    *ms = value > 0 && value < 1 ? 1 : (int64_t)(value + 0.5);
    return 0;
}

struct quantity duration_format(int64_t ms)
{
    static const int64_t lengths[] = {DAY, HOUR, MINUTE, SECOND};
    struct quantity result = {{0}};
    if (ms > 0 && ms < SECOND) {
        snprintf(result.text, sizeof result.text, "%dms", (int)ms);
    } else if (ms < MINUTE) {
        snprintf(result.text, sizeof result.text, "%.3gs", (double)ms / 1000);
    } else {
        size_t used = 0;
        for (size_t i = 0; i < COUNT_OF(lengths); ms %= lengths[i++])
            if (ms >= lengths[i])
                used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%" PRId64 "%c",
                                         ms / lengths[i], "dhms"[i]);
    }
    return result;
}
