/* A job, as a command hands it to an instance. */
#pragma once

#include "runtime/model/resume.h"

struct submission {

    char *key; /* of a new job: see folder.h */
    bool attached;
    bool is_sole; /* it is new only because no job with its key was found */

    struct origin origin; /* of a workflow */
    struct job_spec spec;

    int64_t resumed_job;      /* 0 for a new one */
    int64_t owner_generation; /* of its last owner, which the command has judged to be gone */
    struct resume_choices choices;
};

void submission_transfer(struct wire *wire, struct submission *submission);
void submission_clear(struct submission *submission);
