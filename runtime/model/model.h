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
    EVENT_SPAWNED,       /* serial, tasks: a new world; each node numbers these from the layout's size */
    EVENT_ATTEMPT_ENDED, /* serial, was_quick, follower: on that node its processes have gone and its output
                            is in */
    EVENT_RETURNED,      /* serial: the followers up to that one will not start */
    EVENT_READY,         /* serial, port: a service's */
    EVENT_TICK,          /* now_ms: a monotonic time, which matters to retry-delay and to nodes' ends */
    EVENT_CANCEL,        /* job, step (NO_STEP for all), indices (empty for all) */
    EVENT_STOP_JOB, /* job, signal: SIGINT cancels, others interrupt, and SIGKILL also cuts the grace short */
    EVENT_NODE_LOST,    /* node: each of its parts is then the subject of an ORDER_ABANDON */
    EVENT_NODE_CLEARED, /* node: what the lost node ran has surely ended, so its licences are free */
    EVENT_NODE_DRAIN,   /* node: it takes nothing new, and is dismissed once it has no parts. A lost one that
 may be using licences must be cleared too. */
    EVENT_MEASURED, /* serial, bytes: how far its tasks on that node are over their reservations, in sum */
};

struct model_event {
    enum event_kind kind;
    int64_t job;
    int64_t serial;
    struct node *node; /* that tells of an attempt, or that the event is about */
    struct fault fault;
    int signal;
    int tasks;
    int port;
    int step;
    const struct idset *indices;
    int64_t now_ms;
    int64_t bytes;
    bool was_quick;
    int64_t follower; /* the serial of the one that has taken its place, or 0 */
};

enum order_kind {
    ORDER_KILL,    /* attempt */
    ORDER_FINISH,  /* job: report it, for committing forgets it */
    ORDER_LOAD,    /* step: read its file into `text`, or say in `failure` why not, and then commit */
    ORDER_GIVE_UP, /* step: committing fails it */
    ORDER_START,   /* step, node (the first): committing makes the attempt, and sets `attempt` */
    ORDER_ABANDON, /* attempt, node: committing acts as the EVENT_ATTEMPT_ENDED of that lost part */
    ORDER_DISMISS, /* node: committing removes it */
    ORDER_REFIT,   /* attempt: tell its nodes its holding and its layout, which have changed */
    ORDER_ANSWER,  /* token, failure (NULL if granted): of a queued resize, after every ORDER_REFIT */
    ORDER_FOLLOW,  /* step: committing adds a follower, which is then the model's last */
    ORDER_COUNT
};

/* It needs no clearing, and holds until the model changes or another order is asked for or read. */
struct order {
    enum order_kind kind;
    struct job *job;
    struct step *step;
    struct attempt *attempt;
    struct node *node;
    bool overtakes;
    const struct buffer *text;
    const char *failure;
    int64_t token;
};

struct model *model_create(void);
void model_destroy(struct model *model);

/* Takes the contents of `facts`, whose id is free or is a lost node's, which this one replaces. The node
 * starts reachable. A pointer to it holds until it is replaced or dismissed. */
struct node *model_add_node(struct model *model, struct node_facts *facts);
struct node *model_node(const struct model *model, int64_t id);
/* Nothing starts on an unreachable node, but work is admitted for it and waits for it. */
void model_reach(struct model *model, struct node *node, bool is_reachable);
/* Where other nodes' tasks reach this one's. */
const char *node_address(const struct model *model, const struct node *node);

/* Adds a pool or changes its size. One that is lowered below what is held gives no more until it fits. */
void model_set_pool(struct model *model, const char *name, int64_t total);

/* Takes the contents of `spec`, and returns a held job, which has no id and starts nothing. Refuses one with
 * a step that could never start, naming each in `refusal`; if that is NULL, such steps are given up in their
 * turn. `history` is NULL, or has an entry for each step. */
struct job *model_submit(struct model *model, struct job_spec *spec, const struct history *history,
                         struct strings *refusal);
/* Each takes a held job. */
void model_launch(struct model *model, struct job *job, int64_t id);
void model_withdraw(struct model *model, struct job *job);

struct job *model_job(const struct model *model, int64_t id);
struct attempt *model_attempt(const struct model *model, int64_t serial);
const struct follower *model_follower(const struct model *model, int64_t serial);

/* An event about an unknown job, node, attempt or rank, or a part that has ended, changes nothing. */
void model_apply(struct model *model, const struct model_event *event);

/* Changes all of its target or none. A refusal sets `error` and changes nothing; one that is queued gets an
 * ORDER_ANSWER. A token that is still to be answered is taken for the same request, and gives RESIZE_QUEUED.
 */
enum resize_result model_resize(struct model *model, const struct resize *resize, struct error *error);
/* It will get no answer. If it has just been granted, it stays so. An unknown token changes nothing. */
void model_withdraw_resize(struct model *model, int64_t token);

/* Changes nothing, so it is safe to repeat. Returns false when there is nothing to do. */
bool model_next(const struct model *model, struct order *order);
void model_commit(struct model *model, struct order *order);

/* Writes an order, before it is committed, or reads one that can be. Of ORDER_LOAD it leaves out `text` and
 * `failure`. The same inputs and orders give the same state, whichever nodes are reachable. */
void order_transfer(struct wire *wire, struct model *model, struct order *order);
/* Writes a snapshot, without held jobs, or reads one into a fresh model, where every node is unreachable.
 * After bad input the model can only be destroyed. */
void model_transfer(struct wire *wire, struct model *model);

/* The position of its part on that node, ended or not, or -1. */
int attempt_part(const struct attempt *attempt, const struct node *node);
/* Whether the attempt ends when its part on that node does. */
bool attempt_awaits_only(const struct attempt *attempt, const struct node *node);
/* Fills a zeroed layout with where its tasks run. A resize changes only their cores and CPUs. */
void attempt_place(const struct attempt *attempt, struct layout *layout);
/* Why it ends: exit, signal, timeout, out-of-memory, node-lost or killed. */
const char *attempt_cause_name(const struct attempt *attempt);

/* When an EVENT_TICK will next change something, or 0. */
int64_t model_deadline(const struct model *model);
/* Whether model_next() depends on the time, so that an EVENT_TICK should come first. */
bool model_needs_time(const struct model *model);

/* Nodes that could be asked for. */
struct prospect {
    const char *group;
    const struct amounts *each; /* what one offers, or NULL if that is unknown */
    int64_t most_nodes;
    int64_t lasts_ms; /* 0 for ever */
};

/* Whether ready work lacks room that they could give, with the other groups' nodes if it spans groups. */
bool model_lacks_nodes(const struct model *model, const struct prospect *prospect);
/* A ready step that neither the present nodes nor any of these could hold, or NULL. One whose group has yet
 * to join does not count, nor, while `is_growing`, one that spans groups. */
struct step *model_beyond_help(const struct model *model, const struct prospect *prospects, size_t count,
                               bool is_growing);

/* Sets what its list and its services give an attempt. */
void attempt_variables(const struct attempt *attempt, struct strings *variables);

/* Each fills a zeroed status. */
void step_report(const struct step *step, struct step_status *status);
void job_report(const struct model *model, const struct job *job, struct job_status *status);
enum state job_state(const struct job *job);

/* Returns the first invariant that is broken, or NULL. For tests. */
const char *model_check(const struct model *model);
