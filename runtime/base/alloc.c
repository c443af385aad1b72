#include "runtime/base/alloc.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_BYTES ((size_t)16 << 20)
#define MOST_CACHED_BYTES 1024

void *must(void *pointer)
{
    if (!pointer) {
        fputs("muster: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

/* A large array costs more in page faults than in being filled. The advice covers its whole mapping, since
 * one that is split cannot grow in place. */
static void *prefer_huge_pages(void *items, size_t size)
{
    if (size < HUGE_BYTES)
        return items;
    size_t lead = (uintptr_t)items % (size_t)getpagesize();
    madvise((char *)items - lead, lead + malloc_usable_size(items), MADV_HUGEPAGE);
    return items;
}

/* glibc's calloc() passes over the thread's cache of small blocks, and takes a lock. The compiler would turn
 * malloc() and memset() back into it. */
void *xcalloc(size_t count, size_t size)
{
    if (count > 1 || size > MOST_CACHED_BYTES)
        return prefer_huge_pages(must(calloc(count ? count : 1, size)), count * size);
    void *item = must(malloc(size));
    explicit_bzero(item, size);
    return item;
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return prefer_huge_pages(must(reallocarray(items, count ? count : 1, size)), count * size);
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}

void text_replace(char **field, const char *text)
{
    char *copy = xstrdup(text);
    free(*field);
    *field = copy;
}

void *array_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        items = xreallocarray(items, 2 * count, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
