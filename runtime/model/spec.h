/* The checked description of a job: what a workflow file or a direct launch asks for. It never changes. */
#pragma once

#include "runtime/topology/place.h"

#define DEFAULT_GRACE_MS 10000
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
};

struct need {
    int step; /* position in the job */
};

struct step_spec {
    char *name;
    struct program_spec *programs; /* a workflow's step has one */
    size_t program_count;
    struct need *needs; /* each step once; they form no cycle */
    size_t need_count;

    struct idset indices; /* never empty */
    bool indexed;         /* false when no index set was given, and 0 is the only index */
    int64_t max_running;  /* 0 for no limit */

    int cores;                      /* for each task; 0, in a direct launch only, for an equal share */
    struct place_request placement; /* its count of CPUs for each task gives way to `cores` */
    struct slots slots;             /* of a direct launch's node */
    bool shares_gpus;               /* each task sees all of its index's GPUs on its node */

    struct stdio_spec stdio;

    int64_t timeout_ms; /* 0 for none */
    int64_t grace_ms;
    enum failure_action on_failure;
    char *on_failure_origin; /* where it was set: "sweep.yaml:15", "--on-failure" or DEFAULT_ORIGIN */
};

struct job_spec {
    char *name;
    bool direct;           /* a direct launch: one step, with one index */
    char *folder;          /* absolute: the workflow file's, or the launch's working folder */
    struct strings env;    /* the submitter's environment */
    struct strings params; /* NAME=VALUE, added to it as they stand */
    struct step_spec *steps;
    size_t step_count;
};

/* Adds a step with the built-in defaults, no indices and no programs. Earlier steps may move. */
struct step_spec *job_spec_add_step(struct job_spec *job, const char *name);
int step_spec_tasks(const struct step_spec *step);
/* How much must be known of a machine to place every step on it. */
enum detail job_spec_detail(const struct job_spec *job);

void program_spec_clear(struct program_spec *program);
void step_spec_transfer(struct wire *wire, struct step_spec *step);
void step_spec_clear(struct step_spec *step);
/* Transfers all but the steps. */
void job_spec_transfer_head(struct wire *wire, struct job_spec *job);
void job_spec_transfer(struct wire *wire, struct job_spec *job);
void job_spec_clear(struct job_spec *job);

const char *failure_action_name(enum failure_action action);
int failure_action_parse(const char *text, enum failure_action *action, struct error *error);
