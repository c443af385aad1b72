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
    int tasks;
    char *why;                         /* its waiting indices wait, or it failed as a whole; else NULL */
    struct idset indices[STATE_COUNT]; /* all empty while a file has yet to give them */
};

struct job_status {
    int64_t id;
    char *name;
    enum state state;
    int exit_code;          /* once the job has ended */
    struct strings verdict; /* the closing lines: the first failure, and what was done about it */
    char *failed_target;    /* STEP or STEP/INDEX of that failure, or NULL */
    struct step_status *steps;
    size_t step_count;
};

/* How many of a job's indices are in each state. */
struct progress {
    uint64_t indices[STATE_COUNT];
};

const char *state_name(enum state state);
bool state_is_final(enum state state);
/* The state of a step with these sets, or `otherwise` if all are empty. */
enum state state_of_indices(const struct idset sets[STATE_COUNT], enum state otherwise);
enum state state_of_progress(const struct progress *progress, enum state otherwise);

/* Adds its indices to the counts. */
void step_status_tally(const struct step_status *step, struct progress *progress);
uint64_t step_status_count(const struct step_status *step);
void step_status_transfer(struct wire *wire, struct step_status *step);
void step_status_clear(struct step_status *step);

void job_status_transfer(struct wire *wire, struct job_status *status);
void job_status_clear(struct job_status *status);
void progress_transfer(struct wire *wire, struct progress *progress);
