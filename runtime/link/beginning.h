/* What a store is told when a run of a job begins. */
#pragma once

#include "runtime/model/history.h"
#include "runtime/model/status.h"

struct beginning {
    char *key;          /* of a new job: see folder.h. NULL for a resumed one */
    bool is_sole;       /* see state_elect_job() */
    bool is_direct;     /* a direct launch: its origin is empty, and it has no output and cannot be resumed */
    int64_t started_ms; /* as in a chronicle */
    struct origin origin;
    struct job_status status;
    struct strings fingerprints; /* one for each step */
    struct strings list_marks;   /* likewise */
    struct strings needs;        /* likewise: see needs_format() */
    struct idset kept_lists;     /* the positions of the steps whose stored lists stand */
};

void beginning_transfer(struct wire *wire, struct beginning *beginning);
void beginning_clear(struct beginning *beginning);
