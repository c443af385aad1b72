/* What a store knows of a job beside its status and its attempts: its runs, their nodes, and its steps'
 * needs. Times are those of the controller's calendar_ms(). */
#pragma once

#include "runtime/model/spec.h"

struct run_span {
    int64_t run;
    int64_t started_ms;
    int64_t ended_ms; /* of a run that never ended, its last commit */
};

/* One node's time in one run. */
struct stay {
    int64_t run;
    int64_t node;
    char *host;
    char *group;
    int64_t cores;
    int64_t joined_ms; /* which may be before the run */
    int64_t left_ms;   /* 0 if it outlasted the run */
    bool was_lost;
};

struct dependency {
    int step; /* its position */
    struct need need;
};

/* It lacks the runs that were stored in format 1, and their nodes. If the last was, it has no needs either.
 */
struct chronicle {
    int64_t read_ms;
    struct run_span *runs; /* in order */
    size_t run_count;
    struct stay *stays; /* by node, and then in order */
    size_t stay_count;
    struct dependency *dependencies; /* by step */
    size_t dependency_count;
};

void stay_transfer(struct wire *wire, struct stay *stay);
void stay_clear(struct stay *stay);

/* A step's needs as the store keeps them, such as "0:success 3:each". To free. */
char *needs_format(const struct step_spec *step);
/* Adds those of the step at that position. Returns whether the text made sense. */
bool chronicle_add_needs(struct chronicle *chronicle, int step, const char *text);

void chronicle_transfer(struct wire *wire, struct chronicle *chronicle);
void chronicle_clear(struct chronicle *chronicle);
