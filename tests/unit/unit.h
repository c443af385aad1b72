/* cmocka with the headers that it needs, and repeatable random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

/* A number from 0 to `limit` - 1, for a limit of at most 2^32. The same seed gives the same sequence. */
static inline int64_t random_below(uint64_t *seed, int64_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(*seed >> 32) % limit;
}
