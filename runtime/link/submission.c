#include "runtime/link/submission.h"

#include <stdlib.h>

void submission_transfer(struct wire *wire, struct submission *submission)
{

    wire_text(wire, &submission->key);
    wire_bool(wire, &submission->attached);
    wire_bool(wire, &submission->is_sole);
    job_spec_transfer(wire, &submission->spec);
    if (!submission->spec.direct)
        origin_transfer(wire, &submission->origin);
    wire_int64(wire, &submission->resumed_job);
    wire_int64(wire, &submission->owner_generation);
    wire_strings(wire, &submission->choices.redo);
    wire_strings(wire, &submission->choices.keep);
    wire_check(wire, submission->spec.direct || submission->key || submission->resumed_job);
}

void submission_clear(struct submission *submission)
{

    free(submission->key);
    origin_clear(&submission->origin);
    job_spec_clear(&submission->spec);
    strings_clear(&submission->choices.redo);
    strings_clear(&submission->choices.keep);
}
