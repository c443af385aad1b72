#include "runtime/link/submission.h"

#include <stdlib.h>

void submission_transfer(struct wire *wire, struct submission *submission)
{
    wire_text(wire, &submission->state);
    wire_text(wire, &submission->key);
    wire_bool(wire, &submission->attached);
    wire_bool(wire, &submission->is_sole);
    WIRE_BOUNDED(wire, submission->offer.cores, MOST_CORES + 1);
    wire_int64(wire, &submission->offer.memory_bytes);
    origin_transfer(wire, &submission->origin);
    job_spec_transfer(wire, &submission->spec);
    wire_int64(wire, &submission->resumed_job);
    wire_int64(wire, &submission->owner_generation);
    wire_strings(wire, &submission->choices.redo);
    wire_strings(wire, &submission->choices.keep);
    wire_check(wire, submission->state && (submission->key || submission->resumed_job));
}

void submission_clear(struct submission *submission)
{
    free(submission->state);
    free(submission->key);
    origin_clear(&submission->origin);
    job_spec_clear(&submission->spec);
    strings_clear(&submission->choices.redo);
    strings_clear(&submission->choices.keep);
}
