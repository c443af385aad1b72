/* What earlier runs of a job have left, and which of it a resumed run keeps. */
#pragma once

#include "runtime/model/spec.h"

/* What a job was started with, apart from the workflow's own text. Each is a list of texts. */
enum origin_part {
    ORIGIN_FILE,   /* one absolute path */
    ORIGIN_CONFIG, /* one absolute path, or none */
    ORIGIN_ENV,
    ORIGIN_PARAMS, /* the value of every parameter */
    ORIGIN_INDICES,
    ORIGIN_ON_FAILURE,
    ORIGIN_UMASK, /* one octal number; none in format 1 */
    ORIGIN_COUNT
};

struct origin {
    struct strings parts[ORIGIN_COUNT];
};

struct step_history {
    char *name;
    char *fingerprint;
    char *list_mark;     /* see list_mark() */
    bool complete;       /* every one of its indices was done */
    struct idset done;   /* indices */
    struct idset *tried; /* tried[k] has the indices whose latest attempt was number k + 1 */
    size_t tried_count;
    struct buffer items; /* its each-row or each-line file as it was read, or empty */
};

struct history {
    struct step_history *steps;
    size_t step_count;
    bool succeeded;
    bool was_cut_short; /* its last run never ended */
};

void origin_transfer(struct wire *wire, struct origin *origin);
void origin_clear(struct origin *origin);
void step_history_clear(struct step_history *step);
void history_clear(struct history *history);

/* A short text, to free, that stands for what each index of a step's own list means. It is stored. */
char *list_mark(const struct list_spec *list);
/* Whether the indices of the list that had `mark` mean the same in `list`, which may have more after them. */
bool list_extends(const struct list_spec *list, const char *mark);
