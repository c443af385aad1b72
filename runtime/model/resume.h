/* Decides what a resumed job runs again. */
#pragma once

#include "runtime/model/history.h"

struct resume_choices {
    struct strings redo; /* STEP or STEP/INDICES */
    struct strings keep; /* STEP */
};

/* Rewrites `history` to have one entry for each of `job`'s steps, in their order, with only the work that
 * stands. `history->succeeded` stays set only if there is nothing to do. Adds to `notes` what has changed.
 * Returns -1, with the reasons in `notes`, if the user must choose first. */
int resume_plan(const struct job_spec *job, const struct resume_choices *choices, struct history *history,
                struct strings *notes);
