/* The model's data. Others may read it; only the model's own files change it. */
#pragma once

#include <uthash.h>
#include <utlist.h>

#include "runtime/model/catalog.h"
#include "runtime/model/fault.h"
#include "runtime/model/history.h"
#include "runtime/model/ledger.h"
#include "runtime/model/numbering.h"
#include "runtime/model/pools.h"
#include "runtime/model/resize.h"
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
    int world; /* the position of its world's first member, in the same array */
    int part;  /* known once it has exited */
    int joins;
    int joins_awaited; /* by the rest of its world, or by its spawner */
    bool inside;       /* joined, and not yet finalized */
    bool exited;
};

/* An attempt's share of one node. Its grant and its node can be read for as long as the attempt lasts, even
 * when the part has ended and the node has left the model. */
struct part {
    struct attempt *attempt;
    struct grant grant;
    int tasks;      /* for which it reserves */
    int live_tasks; /* spawned ones among them */
    bool ended;
    bool was_cut_off; /* its node was lost while it had work there */

    /* Once its cores have been resized: */
    struct idset first_cores; /* those that it started on */
    int *seats;               /* those of its first task, then of its second, and so on; otherwise NULL */

    struct member *spawned; /* in the order of their coming */
    size_t spawned_count;

    struct part *prev, *next;           /* on its node, until it ends */
    struct part *lost_prev, *lost_next; /* while it has yet to be abandoned */
};

struct attempt {
    int64_t serial;
    struct step *step;
    int64_t position;
    int64_t index;
    int number;
    int earlier_tries;  /* in this run of the job, without the free ones */
    int earlier_losses; /* the free ones, each after the loss of a node */
    bool retry_is_free;
    bool overtook;

    struct holding holding;
    int first_cores; /* for each task, when it started */
    int rung;        /* how many of this index's earlier attempts ran out of memory */
    struct claim *claims;
    size_t claim_count;
    struct sum waits; /* in a search for an impasse: the reasons for which it does not end */

    struct part *parts; /* in the order of the layout's nodes */
    size_t part_count;
    size_t open_parts;

    struct member *members; /* by rank: as many as its step has tasks */
    int live_tasks;
    bool has_spawned;

    enum state outcome; /* what its index becomes if nothing more happens; waiting, for a retry */
    char *failure;      /* its first fault, in words */
    int exit_code;      /* and as a status */
    enum cause cause;   /* and as a cause */
    bool ran_out_of_memory;
    bool was_stopped; /* while it had tasks */
    int kill_signal;  /* not 0 once it is being ended; what its tasks do then is no failure */

    UT_hash_handle hh;
    struct attempt *prev, *next;             /* in its step */
    struct attempt *kill_prev, *kill_next;   /* while that signal has yet to be sent */
    struct attempt *refit_prev, *refit_next; /* while its nodes have yet to hear of its holding */
    struct attempt *service_prev, *service_next;
};

/* An index's next attempt. */
struct retry {
    int64_t position;
    int last_number;
    int tries; /* so far in this run of the job */
    int losses;
    int rung;
    int64_t due_ms;
    struct retry *prev, *next;
};

/* See followers.h. */
struct follower {
    int64_t serial;
    struct step *step;
    int64_t position;
    int number;
    struct follower *prev, *next;
};

struct dependant {
    struct step *step;
    enum need_kind kind;
};

/* How many of a step's indices had ended at two moments. */
struct pace {
    struct pace_mark {
        int64_t ms; /* 0 until it starts an index */
        uint64_t ended;
    } older, newer;
};

struct step {
    struct job *job;
    const struct step_spec *spec;
    int number; /* its position in the job */
    int tasks;  /* that each index starts: 1 for a batch step */
    int width;  /* the tasks for which each index reserves */

    /* Its description's values, until it is resized: */
    struct holding holding;
    struct claim *claims; /* of each index */
    size_t claim_count;
    int64_t max_running;
    bool was_resized;
    uint64_t promise_mark; /* the model's, while a resize of the whole step waits */

    /* For the attempt that starts next, which may be a retry with more memory: */
    struct holding upcoming;
    struct amounts per_task;
    struct amounts wanted; /* on all of its nodes together */

    /* What the nodes and pools allow, as of the model's `epoch`: */
    uint64_t epoch;
    bool is_possible;
    bool fits_one_node;
    bool ignores_ends; /* the nodes that outlast its timeout would not do for it */
    /* The latest share that was found to suit an idle node: */
    uint64_t suited_build;
    int suited_tasks;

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
    int64_t starts_in_turn;
    int64_t failures;
    int64_t quick_run; /* how many attempts in a row have succeeded quickly; no snapshot has it */
    struct pace pace;  /* the controller keeps it, only to be shown; no snapshot has it */
    char *trouble;     /* why it failed as a whole, or NULL */
    bool was_killed;   /* by a failure action */
    bool is_spared;    /* while a job is being stopped */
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
    bool was_ready;
    int port;        /* that its next attempt keeps, or 0 */
    int64_t home_id; /* of the node on which it was last ready */
    char *address;   /* that node's, or NULL on the controller's machine */

    /* In the model's lists: */
    struct step *prev, *next; /* its job's queue */
    struct step *stranded_prev, *stranded_next;
    int64_t due_ms; /* by which it is sorted among the delayed */
    struct step *load_prev, *load_next;
    struct step *delayed_prev, *delayed_next;
    struct step *touched_prev, *touched_next;
};

#define MOST_MISHAPS 8

/* An attempt that failed, whether or not it is tried again. */
struct mishap {
    int64_t number; /* the model's last serial at the time, which orders those of different jobs */
    int step;
    int64_t index;
    char *text;
};

struct job {
    int64_t id;
    struct model *model;
    int64_t turn; /* its place in the order of launching; 0 while it is held */
    struct job_spec spec;
    struct step *steps;
    size_t open_steps;
    struct progress progress;

    int exit_code;
    char *failed_target;    /* STEP or STEP/INDEX of its first failure, or NULL */
    struct strings verdict; /* that failure, and what was done about it */
    int stop_signal;        /* the signal that cancelled or interrupted it, or 0 */
    bool was_cancelled;     /* wholly or in part, by a command */
    bool was_killed;        /* by kill-job, so that only handlers and their services go on */
    bool is_abandoned;      /* its tasks have had SIGKILL, so it ends in a moment */

    struct mishap *mishaps; /* the latest, oldest first */
    size_t mishap_count;

    struct step *queue; /* steps with an index that may start; the one that has waited longest is first */
    int running_services;
    int overtaking_services;
    struct amounts all_services; /* what they want together */
    struct amounts widest;       /* the most that any other step wants of each resource */

    UT_hash_handle hh;
    struct job *prev, *next; /* among the held, or those to finish */
    struct job *queue_prev, *queue_next;
    struct job *serving_prev, *serving_next;
};

/* The licences of an attempt that has been given up, and may still run on nodes that are cut off. */
struct lien {
    struct claim *claims;
    size_t claim_count;
    struct idset nodes; /* the ids of those that have yet to be cleared */
    struct lien *prev, *next;
};

/* What a resize comes to, as things stand. */
struct bill {
    struct step *steps; /* that it changes for their later attempts, but for those that have ended */
    size_t step_count;
    struct attempt **attempts;
    size_t attempt_count;
    struct line {
        struct sums *sums;
        struct pool *pool; /* or else a resource of a node */
        struct node *node;
        enum resource resource;
        int64_t held;   /* by the attempts, now */
        int64_t growth; /* of all of them together */
        bool must_fit;  /* some attempt grows, and not by force */
    } * lines;
    size_t line_count;
};

/* A resize that has been queued, until it has been answered. */
struct waiter {
    struct resize resize;
    struct idset serials; /* of its attempts, unless it is for whole steps */
    struct bill bill;
    bool is_stuck; /* see impasse.h */
    bool is_decided;
    char *failure;
    struct waiter *prev, *next;
};

/* Where an attempt is to run. */
struct choice {
    struct share {
        struct node *node;
        int tasks;
    } * shares;
    size_t count;
    size_t capacity;
};

/* What deciding scribbles on. No event and no snapshot depends on it. */
struct scratch_space {
    struct choice start; /* of the latest ORDER_START */
    struct choice trial;
    struct choice assessment;
    uint64_t last_mark;
};

struct model {
    struct node *nodes;       /* by id */
    struct job *jobs;         /* by id, in the order of launching */
    struct attempt *attempts; /* by serial */
    struct pool *pools;
    int64_t last_serial;
    struct follower *followers; /* by serial; all of one step, which has a running attempt */
    int64_t follower_count;
    int64_t now_ms; /* as last told */
    bool may_grow;  /* the controller sets it: nodes may yet join, so work that does not fit waits */
    bool may_burst; /* likewise, and only with that: work too large for the present nodes is admitted */

    struct catalog catalog;
    struct node *retired;
    int64_t last_node_serial;
    int64_t unreachable; /* of the nodes that are up */
    bool has_shrunk;
    char *head_address;
    uint64_t epoch;     /* moves on when the nodes or pools change in a way that might matter to some step */
    int64_t expiry_ms;  /* when the passing of time might matter likewise, or 0 */
    int64_t most_nodes; /* that any step so far could depend on */
    struct lien *liens;
    struct waiter *waiters; /* oldest first */
    uint64_t promise_mark;  /* of what is held for them; 0 while there are none */

    int64_t last_turn;
    struct job *held;
    struct job *queue;        /* those with a queue of their own, oldest first */
    struct job *serving;      /* those with running services */
    struct attempt *services; /* the running ones */
    size_t service_count;
    struct step *stranded; /* would be queued, but the nodes or pools are too small even when idle */
    struct step *delayed;  /* whose first retry is not yet due; the soonest is first */
    struct step *touched;

    struct attempt *to_kill;
    struct attempt *to_refit;
    struct waiter *to_answer;
    struct part *to_abandon;
    struct job *to_finish;
    struct node *to_dismiss;
    struct step *to_load; /* whose file is to be read */

    struct scratch_space *scratch;
};
