/* Reads YAML text into a tree with positions, within the limits of bounds.h. */
#pragma once

#include "workflows/yaml_node.h"

struct document {
    const struct yaml_node *root; /* NULL if the file holds nothing */
    size_t weight;                /* of the whole */
    struct block *blocks;         /* hold every finished node */
};

/* Fills a zeroed document, which must be cleared in any case. Fails if there is no tree to go on with;
 * lesser errors, such as a repeated key, only go to `list`, which borrows `path` and `text`. */
int document_parse(struct document *document, const char *path, const struct buffer *text,
                   struct diagnostics *list);

/* Counts `weight` more, and returns false, with an error at `at`, if that passes the limit. */
bool document_weigh(struct document *document, size_t weight, struct position at, struct diagnostics *list);

void document_clear(struct document *document);
