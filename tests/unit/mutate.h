/* Damages text at random, the same way in every run. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "runtime/base/buffer.h"

static inline size_t mutation_below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

/* Replaces a few bytes by nothing, by any byte, by one of `pieces` or by a piece of the text itself. */
static inline void mutate(struct buffer *text, const char *const *pieces, size_t count)
{
    const char *piece = pieces[mutation_below(count)];
    size_t start = mutation_below(text->length);
    size_t end = start + mutation_below(4);
    size_t from = mutation_below(text->length);
    char byte = (char)mutation_below(256);
    struct buffer changed = {0};
    buffer_append(&changed, text->data, start);
    size_t how = mutation_below(4);
    if (how == 0)
        buffer_append(&changed, &byte, 1);
    else if (how == 1)
        buffer_append_text(&changed, piece);
    else if (how == 2)
        buffer_append(&changed, text->data + from, strnlen(text->data + from, 20));
    if (end < text->length)
        buffer_append(&changed, text->data + end, text->length - end);
    buffer_clear(text);
    *text = changed;
}
