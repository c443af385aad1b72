/* The state of an instance's jobs and nodes, with no I/O and no clock.
 * model_apply() says what happened, model_next() asks what to do, and model_commit() says that it was done.
 */
#pragma once

#include "runtime/model/state.h"
#include "runtime/topology/layout.h"

enum event_kind {
    EVENT_TASK_ENDED,    /* serial, fault (CAUSE_EXIT with code 0 for a success) */
    EVENT_FAULT,         /* serial, fault: one that is not a task's end */
    EVENT_JOINED,        /* serial, fault.rank */
    EVENT_FINALIZED,     /* serial, fault.rank */
    EVENT_SPAWNED,       /* serial, tasks: a new world, numbered after the attempt's other tasks */
    EVENT_ATTEMPT_ENDED, /* serial: its processes have gone and its output is in */
    EVENT_READY,         /* serial, port: a service's */
    EVENT_TICK,          /* now_ms: a monotonic time, which matters only to retry-delay */
    EVENT_CANCEL,        /* job, step (NO_STEP for all), indices (empty for all) */
    EVENT_STOP_JOB, /* job, signal: SIGINT cancels, others interrupt, and SIGKILL also cuts the grace short */
};

struct model_event {
    enum event_kind kind;
    int64_t job;
    int64_t serial;
    struct fault fault;
    int signal;
    int tasks;
    int port;
    int step;
    const struct idset *indices;
    int64_t now_ms;
};

enum order_kind {
    ORDER_KILL,    /* attempt */
    ORDER_FINISH,  /* job: report it, for committing forgets it */
    ORDER_LOAD,    /* step: read its file into `text`, or say in `failure` why not, and then commit */
    ORDER_GIVE_UP, /* step: committing fails it */
    ORDER_START,   /* step, node: committing makes the attempt */
};

struct order {
    enum order_kind kind;
    struct job *job;
    struct step *step;
    struct attempt *attempt;
    struct node *node;
    bool overtakes;
    const struct buffer *text;
    const char *failure;
};

struct model *model_create(void);
void model_destroy(struct model *model);

/* `machine` must outlive the model. */
struct node *model_add_node(struct model *model, int64_t id, const char *host, const struct machine *machine);

/* Takes the contents of `spec`. Refuses a job with a step that could never start, naming each in `refusal`.
 * `history` is NULL, or has an entry for each step. */
struct job *model_submit(struct model *model, int64_t id, struct job_spec *spec,
                         const struct history *history, struct strings *refusal);
/* For a job that was submitted before its id was known. */
void model_name_job(struct job *job, int64_t id);

struct job *model_job(const struct model *model, int64_t id);
struct attempt *model_attempt(const struct model *model, int64_t serial);

/* An event about an unknown job, attempt or rank changes nothing. */
void model_apply(struct model *model, const struct model_event *event);

/* Changes nothing, so it is safe to repeat. Returns false when there is nothing to do. */
bool model_next(const struct model *model, struct order *order);
void model_commit(struct model *model, struct order *order);

/* Where the tasks of one of the step's indices run, given its grant. */
void step_place(const struct step *step, const struct grant *grant, struct layout *layout);

/* When an EVENT_TICK will next change something, or 0. */
int64_t model_deadline(const struct model *model);

/* Sets what its list and its services give an attempt. */
void attempt_variables(const struct attempt *attempt, struct strings *variables);

/* Each fills a zeroed status. */
void step_report(const struct step *step, struct step_status *status);
void job_report(const struct model *model, const struct job *job, struct job_status *status);

/* Returns the first invariant that is broken, or NULL. For tests. */
const char *model_check(const struct model *model);
