/* What a job has come to, as told to users. */
#pragma once

#include "runtime/base/wire.h"

enum state {
    STATE_WAITING,
    STATE_RUNNING,
    STATE_DONE,
    STATE_FAILED,
    STATE_CANCELLED,
    STATE_INTERRUPTED,
    STATE_SKIPPED,
    STATE_COUNT
};

struct step_status {
    char *name;
    enum state state;
    bool indexed;
    struct idset indices[STATE_COUNT];
};

struct job_status {
    int64_t id;
    char *name;
    enum state state;
    int exit_code;          /* once the job has ended */
    struct strings verdict; /* the closing lines: the first failure, and what was done about it */
    struct step_status *steps;
    size_t step_count;
};

/* How many of a job's indices are in each state. */
struct progress {
    uint64_t indices[STATE_COUNT];
};

const char *state_name(enum state state);

void job_status_transfer(struct wire *wire, struct job_status *status);
void job_status_clear(struct job_status *status);
void progress_transfer(struct wire *wire, struct progress *progress);
