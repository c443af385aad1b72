/* Where and when a job's attempts ran. Its runs are laid end to end on one axis, without the time between
 * them, and a moment is a number of ms along that. */
#pragma once

#include "launcher/report.h"

#define BINS 440
#define MOST_NODE_ROWS 64
#define MOST_GROUPS 16
#define MOST_BARS 2000

/* A mean number of cores in each bin. Until the timeline is finished, it holds the change from the bin
 * before. */
struct series {
    double bins[BINS + 2];
};

enum happening {
    NODE_JOINED = 1,
    NODE_LEFT = 2,
    NODE_WAS_LOST = 4,
    ATTEMPT_FAILED = 8,
};

/* One node, or several neighbours of a group. */
struct node_row {
    size_t group;
    size_t node_count;
    const struct stay *first; /* of its first node */
    const struct stay *last;  /* of its last */
    struct series offered, reserved, failed;
    unsigned char happenings[BINS];
};

struct node_group {
    const char *name; /* NULL for the last, if it stands for all the rest */
    size_t node_count;
    int64_t joined; /* the moment at which it first had a node */
};

struct charted_node {
    int64_t id;
    const struct stay *first, *last;
    size_t group;
    size_t row;
};

/* An attempt on one node. */
struct bar {
    size_t row;
    int64_t from, to;
    int step;
    int64_t index;
    int attempt;
    enum state state;
    struct quantity reason; /* if it failed */
};

struct timeline {
    const struct chronicle *chronicle;
    int64_t *run_starts; /* the moment of each, and then the end of the last */
    int64_t length_ms;
    struct charted_node *nodes; /* by id */
    size_t node_count;
    struct node_group groups[MOST_GROUPS];
    size_t group_count;
    struct node_row rows[MOST_NODE_ROWS]; /* by group, and then by id */
    size_t row_count;

    struct series used;
    struct bar bars[MOST_BARS]; /* the first; once finished, by row and start */
    uint64_t bar_count;         /* of all */
    uint64_t untimed;           /* attempts that the store gives no time */
};

/* Borrows the chronicle. */
struct timeline *timeline_create(const struct chronicle *chronicle, bool is_live);
void timeline_destroy(struct timeline *timeline);
void timeline_add(struct timeline *timeline, const struct account *account);
void timeline_finish(struct timeline *timeline);

/* report_charts.c. The first shows each node, and the second the cores of all. */
void timeline_print(const struct report *report, struct buffer *out);
void timeline_print_cores(const struct timeline *timeline, struct buffer *out);
