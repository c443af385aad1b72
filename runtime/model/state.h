/* The model's data. Others may read it; only the model's own files change it. */
#pragma once

#include <uthash.h>
#include <utlist.h>

#include "runtime/model/fault.h"
#include "runtime/model/history.h"
#include "runtime/model/ledger.h"
#include "runtime/model/numbering.h"
#include "runtime/model/pools.h"
#include "runtime/model/spec.h"
#include "runtime/model/status.h"

/* Puts an element at the end of a list unless it is there, or takes it out. Outside, its `prev` is NULL. */
#define LIST_KEEP(head, element, prev, next, belongs) \
    do {                                              \
        bool belongs_now = (belongs);                 \
        if (belongs_now && !(element)->prev) {        \
            DL_APPEND2(head, element, prev, next);    \
        } else if (!belongs_now && (element)->prev) { \
            DL_DELETE2(head, element, prev, next);    \
            (element)->prev = NULL;                   \
        }                                             \
    } while (0)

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
    int earlier_tries; /* in this run of the job */

    struct member *members; /* by rank, and then spawned tasks in the order of their coming */
    int member_count;

    enum state outcome; /* what its index becomes if nothing more happens; waiting, for a retry */
    char *failure;      /* its first fault, in words */
    int exit_code;      /* and as a status */
    int kill_signal;    /* not 0 once it is being ended; what its tasks do then is no failure */

    UT_hash_handle hh;
    struct attempt *prev, *next;           /* in its step */
    struct attempt *kill_prev, *kill_next; /* while that signal has yet to be sent */
};

/* An index's next attempt. */
struct retry {
    int64_t position;
    int last_number;
    int tries; /* so far in this run of the job */
    int64_t due_ms;
    struct retry *prev, *next;
};

struct dependant {
    struct step *step;
    enum need_kind kind;
};

struct step {
    struct job *job;
    const struct step_spec *spec;
    int number; /* its position in the job */
    int tasks;
    struct amounts wanted; /* by each index */
    struct claim *claims;  /* likewise */
    size_t claim_count;

    bool is_numbered;            /* its indices are known */
    enum state unnumbered_state; /* its state until then */
    struct idset indices;
    struct numbering numbering;
    struct items items; /* of its file, once read */
    struct step_history past;

    struct idset positions[STATE_COUNT]; /* each position is in exactly one */
    struct idset startable; /* waiting ones that have not been tried, and whose "each" needs are met */
    struct retry *retries;  /* the other waiting ones that may start */
    struct attempt *attempts;
    int64_t running;
    int64_t failures;
    char *trouble;   /* why it failed as a whole, or NULL */
    bool was_killed; /* by a failure action */
    bool is_spared;  /* while a job is being stopped */
    bool ended;

    struct dependant *dependants;
    size_t dependant_count;
    int64_t unmet_needs; /* of those that concern a whole step's end */
    int64_t open_each_needs;
    int64_t unready_services;
    bool needs_each;
    bool has_each_dependants;
    bool has_skipped_unfreed;
    bool is_vetted;  /* its indices have been checked against its needs and its output files */
    bool is_handler; /* it needs "failure" or "always" */
    bool uses_services;
    bool has_called_services;

    /* As a service: */
    int64_t open_users;
    bool is_wanted;
    bool is_ready;
    int port; /* 0 until it has been ready */

    /* In the model's lists: */
    struct step *prev, *next;
    struct step *load_prev, *load_next;
    struct step *delayed_prev, *delayed_next;
    struct step *touched_prev, *touched_next;
};

struct job {
    int64_t id;
    struct job_spec spec;
    struct step *steps;
    size_t open_steps;
    struct progress progress;

    int exit_code;
    char *failed_target;    /* STEP or STEP/INDEX of its first failure, or NULL */
    struct strings verdict; /* that failure, and what was done about it */
    int stop_signal;        /* the signal that cancelled or interrupted it, or 0 */
    bool was_cancelled;     /* wholly or in part, by a command */
    bool is_abandoned;      /* its tasks have had SIGKILL, so it ends in a moment */

    struct job *prev, *next;
};

struct model {
    struct node *nodes;
    struct job *jobs;
    struct attempt *attempts; /* by serial */
    int64_t last_serial;
    struct step *queue; /* steps with an index that may start; the one that has waited longest is first */
    struct attempt *to_kill;
    struct pool *pools;
    struct step *to_load; /* whose file is to be read */
    struct step *delayed; /* whose first retry is not yet due */
    struct step *touched;
    int64_t now_ms; /* as last told */
};
