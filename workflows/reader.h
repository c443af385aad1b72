/* What the parts of the workflow reader share while a document becomes a job. */
#pragma once

#include "runtime/model/spec.h"
#include "workflows/document.h"
#include "workflows/graph.h"
#include "workflows/names.h"

/* The variables of a matrix or a list of rows. */
struct columns {
    struct strings own; /* the names, unless a step's items hold them */
    struct names names;
    int64_t count; /* of rows */
};

struct reader {
    struct job_spec *job;
    struct diagnostics *list;
    struct document document;
    bool resuming;

    const struct yaml_node
        *defaults[MOST_FILES]; /* maps, weakest first: the settings', then the workflow's */
    size_t default_count;
    const struct yaml_node *default_envs[MOST_FILES]; /* the `env` maps in them */
    size_t default_env_count;
    struct names pools; /* to positions in job->pools */

    struct names params;  /* to positions in job->params, where a bare NAME has no value yet */
    struct names steps;   /* to positions in job->steps */
    struct graph needs;   /* a vertex for each step */
    struct draft *drafts; /* one for each step */

    struct strings service_names; /* the variables that locate services */
    struct names services;        /* from those to the steps' positions */
    struct columns **columns;
    size_t column_count;
    struct names list_files[LISTING_COUNT]; /* to positions in `columns` */
    struct strings output_paths;
    struct names outputs; /* from those to positions in `output_writers` */
    struct strings output_writers;
    size_t output_work;

    struct strings outer_names; /* the submitter's variables and the task variables */
    struct names outer;

    size_t spelled_ranges;
    size_t comparisons_left;
};

void reader_clear(struct reader *reader);

/* A step that is being read. First every step's keys are read; then each is finished, after those it needs.
 */
struct draft {
    struct reader *reader;
    struct diagnostics *list;
    struct step_spec *step;
    struct program_spec *program;
    size_t position; /* in the job */
    bool trial;      /* it is `defaults`, read alone for its errors; variables and needs await a real step */
    bool inherited;  /* the value in hand comes from `defaults` */
    bool picked;     /* --indices gave its indices */
    const struct draft *needed_by; /* the latest step to note that it needs this one, or NULL */

    /* Where things are written, or NULL. */
    const struct yaml_node *name;
    const struct entry *indices; /* by any of the keys that give them */
    const struct yaml_node *env; /* its own */
    const struct yaml_node *command;
    const struct yaml_node *ready;
    const struct yaml_node *workdir;
    const struct yaml_node *outputs[2];

    /* What `tasks`, `nodes` and `tasks-per-node` have said. */
    struct {
        const struct yaml_node
            *blamed; /* for a contradiction: one of the step's own if it can be; NULL for none */
        bool has_tasks;
        bool inherits; /* one comes from `defaults` */
        bool broken;   /* one was refused */
    } shape;

    const struct columns *columns; /* of its own list; NULL if they cannot be known yet */
};

typedef void key_reader(struct draft *draft, const struct entry *entry);
