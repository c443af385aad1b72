/* The checked description of a job: what a workflow file or a direct launch asks for. It never changes. */
#pragma once

#include "runtime/model/holding.h"
#include "runtime/model/listing.h"
#include "runtime/topology/layout.h"
#include "runtime/topology/place.h"

#define DEFAULT_GRACE_MS 10000
#define DEFAULT_READY_TIMEOUT_MS 300000
#define NO_STEP (-1)
#define MOST_NODE_LOSSES 3
#define LIMIT_COUNT 3
#define HOME_GROUP "home"
#define NO_LIMIT (-1)
#define DEFAULT_ORIGIN "the default"

enum failure_action {
    ACTION_IGNORE,
    ACTION_KILL_INDEX,
    ACTION_KILL_STEP,
    ACTION_KILL_JOB,
    ACTION_COUNT
};

/* What some of a step's tasks run. In a workflow, the words of `argv`, the values of `env` and `workdir`
 * may hold ${NAME} (see expand.h); in a direct launch they are taken as they stand. */
struct program_spec {
    char *script; /* text for the shell, or NULL when `argv` is the command */
    struct strings argv;
    struct strings env; /* NAME=VALUE, each name once, after every other entry that its value names */
    char *workdir;      /* relative to the job's folder; NULL for that folder */
    int tasks;          /* 0, in a direct launch only, for one in each slot */
};

enum {
    STDIN_NONE = -1,
    STDIN_ALL = -2
};

enum terminal_use {
    TERMINAL_NONE,
    TERMINAL_OUTPUT,      /* each task writes to a terminal of its own */
    TERMINAL_INTERACTIVE, /* and what the user types goes there too */
    TERMINAL_COUNT
};

struct window {
    int rows;
    int columns;
};

/* Where a step's tasks read and write. */
struct stdio_spec {
    int stdin_rank; /* or STDIN_NONE or STDIN_ALL */
    bool labelled;
    bool merged; /* stderr goes where stdout does */
    enum terminal_use terminal;
    struct window window;
    char *copy_folder; /* gets a file for each stream of each rank, or is NULL */
    bool copy_only;
    char *files[2]; /* for stdout and stderr, in place of the log, or NULL; relative to the workdir, with
                       ${NAME} */
};

enum need_kind {
    NEED_SUCCESS,
    NEED_EACH,
    NEED_FAILURE,
    NEED_ALWAYS,
    NEED_READY, /* only, and always, of a service */
    NEED_COUNT
};

struct need {
    int step; /* position in the job */
    enum need_kind kind;
};

/* A pool of licences in a job, or what each index takes from one in a step. */
struct licenses {
    char *name;
    int64_t count;
};

/* What gives a step's indices their variables. The item at position P belongs to index `start` + P. */
struct list_spec {
    struct items items;     /* of a matrix, or of rows in the workflow itself */
    enum listing_kind kind; /* or else of a file, which is read when the step's needs are met */
    char *file;             /* absolute */
    int64_t start;
};

/* What the first retry after running out of memory takes, then the second, and so on. The last repeats. */
struct later_sizes {
    int64_t *bytes;
    size_t count;
};

struct step_spec {
    char *name;
    char *fingerprint; /* changes when its definition in the workflow does; NULL in a direct launch */
    struct program_spec *programs; /* a workflow's step has one */
    size_t program_count;
    struct need *needs; /* each step once; they form no cycle */
    size_t need_count;

    /* Empty only if a file has yet to give them: the step's own, or through `indices_from` another's. */
    struct idset indices;
    int indices_from; /* if so, a step that it needs with NEED_EACH; otherwise NO_STEP */
    bool indexed;     /* false when no index set was given, and 0 is the only index */
    struct list_spec list;
    int *list_steps; /* the steps, maybe itself among them, whose lists give it variables; later ones win */
    size_t list_step_count;
    int64_t max_running; /* 0 for no limit */

    struct place_request placement; /* its count of CPUs for each task gives way to `cores` */
    int cores;                      /* for each task; 0, in a direct launch only, for an equal share */
    bool shares_gpus;               /* each task sees all of its index's GPUs on its node */

    /* Its program runs once, on the first node, and owns all that its tasks reserve. Its layout has one task
     * on each node, with all of that node's share; only the first is started. */
    bool is_batch;
    int nodes;          /* exactly so many, with the tasks spread evenly; 0 for as few as will do */
    int tasks_per_node; /* exactly so many, but for the last node; or 0 */
    char *group;        /* NULL for any */
    bool spans_groups;
    /* Unless it is empty: where a direct launch has placed its own tasks. It holds the whole of each node
     * there, and each has a task. */
    struct layout layout;
    int rank_offset;     /* of a slice of a larger world: added to the ranks that failures name */
    struct buffer slice; /* the controller's own account of that world, or empty */

    int64_t memory_bytes;       /* for each task; 0 for none */
    int64_t memory_limit_bytes; /* likewise */
    struct later_sizes later_memory;
    struct later_sizes later_memory_limits;
    struct licenses *licenses; /* each names one of the job's pools, once */
    size_t license_count;

    struct strings shell;      /* a script's interpreter, before "-c SCRIPT"; empty for bash -euo pipefail */
    bool service;              /* it has one index, and some step needs it */
    struct program_spec ready; /* a service's probe: only its script or argv, or neither */
    int64_t ready_timeout_ms;

    struct stdio_spec stdio;

    int64_t timeout_ms; /* 0 for none */
    int64_t grace_ms;
    int retries;
    bool retries_node_loss; /* up to MOST_NODE_LOSSES times, which spend no retry */
    int64_t retry_delay_ms;
    struct idset success_codes; /* besides 0 */
    struct idset no_retry_codes;
    int64_t max_failures;     /* or NO_LIMIT */
    bool max_failures_in_ppm; /* it is in millionths of the step's indices */
    enum failure_action on_failure;
    char *on_failure_origin; /* where it was set: "sweep.yaml:15", "--on-failure" or DEFAULT_ORIGIN */
};

struct job_spec {
    char *name;
    bool direct;                 /* a direct launch: one step, with one index */
    char *folder;                /* absolute: the workflow file's, or the launch's working folder */
    struct strings env;          /* the submitter's environment */
    struct strings params;       /* NAME=VALUE, added to it as they stand */
    int umask;                   /* the submitter's */
    int64_t limits[LIMIT_COUNT]; /* likewise: see limits.h */
    struct licenses *pools;
    size_t pool_count;
    struct step_spec *steps;
    size_t step_count;
};

/* Adds a step with the built-in defaults, no indices and no programs. Earlier steps may move. */
struct step_spec *job_spec_add_step(struct job_spec *job, const char *name);
int step_spec_tasks(const struct step_spec *step);
/* The steps' positions, each after all that it needs. To free. */
int *job_spec_order(const struct job_spec *job);
/* How much must be known of a machine to place every step on it. */
enum detail job_spec_detail(const struct job_spec *job);

void licenses_transfer(struct wire *wire, struct licenses **licenses, size_t *count);
void licenses_clear(struct licenses *licenses, size_t count);
void program_spec_clear(struct program_spec *program);
void step_spec_transfer(struct wire *wire, struct step_spec *step);
void step_spec_clear(struct step_spec *step);
/* Transfers all but the steps. */
void job_spec_transfer_head(struct wire *wire, struct job_spec *job);
void job_spec_transfer(struct wire *wire, struct job_spec *job);
void job_spec_clear(struct job_spec *job);

const char *failure_action_name(enum failure_action action);
int failure_action_parse(const char *text, enum failure_action *action, struct error *error);

const char *need_kind_name(enum need_kind kind);

/* "MUSTER_SERVICE_MY_DB_PORT", to free, for the step "my-db" and "PORT". */
char *service_variable(const char *step, const char *suffix);
