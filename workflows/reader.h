/* What the parts of the workflow reader share while a document becomes a job. */
#pragma once

#include "runtime/model/spec.h"
#include "workflows/document.h"
#include "workflows/graph.h"
#include "workflows/names.h"

struct reader {
    struct job_spec *job;
    struct diagnostics *list;
    struct document document;

    struct names params; /* to positions in job->params, where a bare NAME has no value yet */
    struct names steps;  /* to positions in job->steps */
    struct graph needs;  /* a vertex for each step */
    size_t *needed_by;   /* for each step, 1 + the position of the latest step to need it */

    struct strings outer_names; /* the submitter's variables and the task variables */
    struct names outer;

    size_t spelled_ranges;
    size_t comparisons_left;
};

/* The variables that one step's `env` sets, and their values' nodes. */
struct scope {
    struct entry *entries;
    size_t count;
    struct names names;
};

/* A step that is being read. */
struct draft {
    struct reader *reader;
    struct diagnostics *list;
    struct step_spec *step;
    struct program_spec *program;
    size_t position; /* in the job */
    bool trial;      /* it is `defaults`, read alone for its errors; variables and needs await a real step */
    bool inherited;  /* the value in hand comes from `defaults` */

    struct scope scope;
    const struct node *argv;
    const struct node *workdir;
    int64_t start;
};
