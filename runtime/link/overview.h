/* A job, or all of an instance's jobs, at a glance. It has counts where a status has sets, and only as many
 * rows as were asked for, so it is cheap to ask for again and again. */
#pragma once

#include "runtime/model/ledger.h"
#include "runtime/model/status.h"

/* The code of a MESSAGE_STATUS, and of its answer. A job that has ended is always answered in full. */
enum status_form {
    STATUS_IN_FULL,
    STATUS_OF_STEPS, /* an overview whose rows are the job's steps */
    STATUS_OF_JOBS,  /* one whose rows are the live jobs of the instance that was reached */
};

/* Beyond this many nodes, only their sum is told. */
#define MOST_LISTED_NODES 8

struct overview_request {
    int64_t most_rows;
    char *step;           /* NULL for all */
    struct idset indices; /* empty for all */
};

/* How far a step or a job has come. */
struct headway {
    int64_t job;
    char *name;
    enum state state;
    struct progress progress;
    int64_t beat_ns;      /* the mean time of late between two indices' ends; 0 if unknown */
    int64_t left_ms;      /* 0 if unknown */
    bool may_take_longer; /* that leaves out steps whose pace is unknown */
    char *why;            /* or NULL */
};

struct node_use {
    int64_t id;
    char *host;
    enum node_state state;
    struct amounts offered;
    struct amounts held; /* may be more */
};

struct overview {
    struct headway job; /* zeroed where the rows are jobs */
    int exit_code;      /* once that has ended */
    struct headway *rows;
    size_t row_count;
    int64_t rows_by_state[STATE_COUNT]; /* with those that were left out */

    int64_t nodes_by_state[NODE_STATE_COUNT];
    struct node_use all_nodes; /* the amounts of those that are not lost */
    struct node_use *nodes;
    size_t node_count;

    struct strings failures; /* the newest is last */
    struct strings notes;
};

void overview_request_transfer(struct wire *wire, struct overview_request *request);
void overview_request_clear(struct overview_request *request);

void overview_transfer(struct wire *wire, struct overview *overview);
void overview_clear(struct overview *overview);
void overview_drop_nodes(struct overview *overview);

/* Says how many rows in each state get a place, where there is `room` for only some. */
void overview_ration(const int64_t rows[STATE_COUNT], int64_t room, int64_t places[STATE_COUNT]);
