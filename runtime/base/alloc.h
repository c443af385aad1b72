/* Allocation that cannot fail: running out of memory aborts with a message. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Returns `pointer`, the result of a library's allocation, unless it is NULL. */
NEVER_NULL void *must(void *pointer);

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *items, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list arguments);

/* Frees the string in `field`, and puts a copy of `text` there. */
void text_replace(char **field, const char *text);

/* Makes room for element number `count`, zeroed, in an array that has only ever grown this way. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t size);

/* Appends a zeroed element and yields a pointer to it. */
#define ARRAY_PUSH(items, count) ((items) = array_grow(items, count, sizeof *(items)), &(items)[(count)++])
