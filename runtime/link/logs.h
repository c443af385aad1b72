/* Which stored output a command wants, and how far it has come. */
#pragma once

#include "runtime/base/wire.h"

#define EVERY_STEP (-1)
#define LATEST_ATTEMPT 0
#define EVERY_ATTEMPT (-1)

struct logs_request {
    int step;             /* a position, or EVERY_STEP */
    struct idset indices; /* empty for all */
    int attempt;          /* a number, LATEST_ATTEMPT or EVERY_ATTEMPT */
    bool as_written;      /* in the order of writing, where otherwise each index's comes together */
    int64_t last_bytes;   /* unless 0, only about so many from the end of one attempt's, newest piece first */

    /* The store's own. They start as zero, and come back moved on with the end of each page. */
    int64_t cursor[3];
};

void logs_request_transfer(struct wire *wire, struct logs_request *request);
