/* The model's data. Others may read it; only the model's own files change it. */
#pragma once

#include <uthash.h>

#include "runtime/model/fault.h"
#include "runtime/model/ledger.h"
#include "runtime/model/numbering.h"
#include "runtime/model/spec.h"
#include "runtime/model/status.h"

/* How far a rank has come in its world. A task may run several MPI programs in turn. */
struct member {
    int world; /* the number of its world's first task: 0 unless it was spawned */
    int joins;
    int joins_awaited; /* by the rest of its world, or by its spawner */
    bool inside;       /* joined, and not yet finalized */
    bool exited;
};

struct attempt {
    int64_t serial;
    struct step *step;
    int64_t position;
    int64_t index;
    int number;
    struct grant grant;

    struct member *members; /* by rank, and then spawned tasks in the order of their coming */
    int member_count;

    enum state outcome; /* what its index becomes if nothing more happens */
    char *failure;      /* its first fault, in words */
    int kill_signal;    /* not 0 once it is being ended; what its tasks do then is no failure */
    bool kill_unsent;

    UT_hash_handle hh;
    struct attempt *prev, *next;           /* in its step */
    struct attempt *kill_prev, *kill_next; /* while kill_unsent */
};

struct step {
    struct job *job;
    const struct step_spec *spec;
    int number; /* its position in the job */
    int tasks;
    struct amounts wanted; /* by each index */

    struct numbering numbering;
    struct idset positions[STATE_COUNT]; /* each position is in exactly one */
    struct attempt *attempts;
    int64_t running;

    struct step **dependants;
    size_t dependant_count;
    size_t unmet_needs;
    bool ended;

    struct step *prev, *next; /* in the model's queue; prev is NULL outside it */
    struct step *next_ended;  /* while its dependants have yet to hear */
};

/* A job's first failure. */
struct failure {
    char *text;
    const struct step *step;
    uint64_t stopped[STATE_COUNT]; /* the waiting and running indices that its action stopped */
    int stopped_tasks;
};

struct job {
    int64_t id;
    struct job_spec spec;
    struct step *steps;
    size_t open_steps;
    struct progress progress;

    int exit_code;
    struct failure failure;
    int stop_signal; /* the signal that cancelled or interrupted it, or 0 */

    struct job *prev, *next;
};

struct model {
    struct node *nodes;
    struct job *jobs;
    struct attempt *attempts; /* by serial */
    int64_t last_serial;
    struct step *queue; /* steps with an index that may start; the one that has waited longest is first */
    struct attempt *to_kill;
};
