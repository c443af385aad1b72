/* Whole numbers, sizes and lengths of time, as users write and read them.
 * A parser's error quotes the text and gives the spellings to use. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

struct quantity {
    char text[40];
};

/* Decimal digits only, so "007" is 7. */
int number_parse(const char *text, int64_t least, int64_t most, int64_t *number, struct error *error);
/* Several times quicker than printf, for paths that run for every index. */
struct quantity number_format(int64_t number);
#define LONGEST_NUMBER 20
/* The same in place, with no NUL. Returns the end of what it wrote. */
char *number_write(char *to, int64_t number);

/* "512M", "2GB", "1.5 GiB", in powers of 1024. A bare number other than 0 is refused. */
int size_parse(const char *text, int64_t *bytes, struct error *error);
struct quantity size_format(int64_t bytes);

/* "250ms", "90s", "1h30m", "HH:MM:SS" or "D-HH:MM:SS". A bare number other than 0, or "10:30", is refused. */
int duration_parse(const char *text, int64_t *ms, struct error *error);
struct quantity duration_format(int64_t ms);
