/* Reads the files that each-row and each-line name. */
#pragma once

#include "runtime/model/items.h"

#define LISTING_LIMIT (256 << 20)

enum listing_kind {
    LISTING_NONE,
    LISTING_ROWS,  /* CSV or TSV, with a header */
    LISTING_LINES, /* one ITEM_VARIABLE for each line that is not empty */
    LISTING_COUNT
};

/* Fills zeroed `items` from a file's bytes. An error names `path`, the line and the fix, and leaves them
 * empty. A file with no items is an error. */
int listing_parse(enum listing_kind kind, const char *path, const struct buffer *text, struct items *items,
                  struct error *error);
