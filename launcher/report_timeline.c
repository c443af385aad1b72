#include "launcher/report_timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NO_MOMENT (-1)
/* The length given to an attempt that began and ended in one ms. */
#define INSTANT_MS 0.001
/* A thousand years, so that a damaged store makes no sum overflow. */
#define LONGEST_MS (INT64_C(1) << 45)

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_run(const void *key, const void *span)
{
    return ORDER(*(const int64_t *)key, ((const struct run_span *)span)->run);
}

static int by_id(const void *key, const void *node)
{
    return ORDER(*(const int64_t *)key, ((const struct charted_node *)node)->id);
}

/* A time outside its run is taken to the nearer end, and a time of 0 stands for the run's end. */
static int64_t moment_of(const struct timeline *timeline, int64_t run, int64_t time_ms)
{
    const struct chronicle *chronicle = timeline->chronicle;
    const struct run_span *span =
        chronicle->run_count ? bsearch(&run, chronicle->runs, chronicle->run_count, sizeof *span, by_run)
                             : NULL;
    if (!span)
        return NO_MOMENT;
    const int64_t *start = &timeline->run_starts[span - chronicle->runs];
    return time_ms == 0 ? start[1] : MIN(start[0] + MAX(time_ms - span->started_ms, 0), start[1]);
}

static double in_bins(const struct timeline *timeline, double moment)
{
    return MIN(moment * BINS / (double)timeline->length_ms, BINS);
}

static void change_at(struct series *series, double place, double cores)
{
    int bin = (int)place;
    series->bins[bin] += cores * (bin + 1 - place);
    series->bins[bin + 1] += cores * (place - bin);
}

static double length_of(int64_t from, int64_t to)
{
    return MAX((double)(to - from), INSTANT_MS);
}

/* Takes the same time however many bins it covers. */
static void add_cores(const struct timeline *timeline, struct series *series, int64_t from, int64_t to,
                      double cores)
{
    change_at(series, in_bins(timeline, (double)from), cores);
    change_at(series, in_bins(timeline, (double)from + length_of(from, to)), -cores);
}

static void note(const struct timeline *timeline, struct node_row *row, int64_t moment, enum happening what)
{
    row->happenings[MIN((int)in_bins(timeline, (double)moment), BINS - 1)] |= (unsigned char)what;
}

static void lay_out_runs(struct timeline *timeline, bool is_live)
{
    const struct chronicle *chronicle = timeline->chronicle;
    int64_t *starts = timeline->run_starts = xcalloc(chronicle->run_count + 1, sizeof *starts);
    for (size_t i = 0; i < chronicle->run_count; i++) {
        const struct run_span *span = &chronicle->runs[i];
        int64_t ended_ms = is_live && i + 1 == chronicle->run_count ? chronicle->read_ms : span->ended_ms;
        starts[i + 1] = MIN(starts[i] + MAX(ended_ms - span->started_ms, 1), LONGEST_MS);
    }
    timeline->length_ms = MAX(starts[chronicle->run_count], 1);
}

static size_t find_group(struct timeline *timeline, const char *name)
{
    for (size_t i = 0; i < timeline->group_count; i++)
        if (!timeline->groups[i].name || strcmp(timeline->groups[i].name, name) == 0)
            return i;
    timeline->groups[timeline->group_count] =
        (struct node_group){timeline->group_count + 1 < MOST_GROUPS ? name : NULL, .joined = INT64_MAX};
    return timeline->group_count++;
}

/* All that have had one id count as one node, in the group of the last. */
static void find_nodes(struct timeline *timeline)
{
    const struct chronicle *chronicle = timeline->chronicle;
    struct charted_node *node = NULL;
    for (size_t i = 0; i < chronicle->stay_count; i++) {
        const struct stay *stay = &chronicle->stays[i];
        if (!node || node->id != stay->node) {
            node = ARRAY_PUSH(timeline->nodes, timeline->node_count);
            *node = (struct charted_node){stay->node, stay};
        }
        node->last = stay;
    }
    for (size_t i = 0; i < timeline->node_count; i++) {
        timeline->nodes[i].group = find_group(timeline, timeline->nodes[i].last->group);
        timeline->groups[timeline->nodes[i].group].node_count++;
    }
}

static void add_stay(struct timeline *timeline, struct node_row *row, const struct stay *stay)
{
    int64_t from = moment_of(timeline, stay->run, MAX(stay->joined_ms, 1));
    int64_t to = moment_of(timeline, stay->run, stay->left_ms);
    if (from == NO_MOMENT)
        return;
    add_cores(timeline, &row->offered, from, to, (double)stay->cores);
    if (from > moment_of(timeline, stay->run, 1))
        note(timeline, row, from, NODE_JOINED);
    if (stay->left_ms)
        note(timeline, row, to, stay->was_lost ? NODE_WAS_LOST : NODE_LEFT);
    timeline->groups[row->group].joined = MIN(timeline->groups[row->group].joined, from);
}

/* Each group may leave one row part empty. */
static void make_rows(struct timeline *timeline)
{
    size_t full_rows = MOST_NODE_ROWS - timeline->group_count;
    size_t each = timeline->node_count <= MOST_NODE_ROWS ? 1 : howmany(timeline->node_count, full_rows);
    for (size_t group = 0; group < timeline->group_count; group++) {
        struct node_row *row = NULL;
        for (size_t i = 0; i < timeline->node_count; i++) {
            struct charted_node *node = &timeline->nodes[i];
            if (node->group != group)
                continue;
            if (!row || row->node_count == each) {
                row = &timeline->rows[timeline->row_count++];
                row->group = group;
                row->first = node->first;
            }
            row->last = node->last;
            row->node_count++;
            node->row = timeline->row_count - 1;
            for (const struct stay *stay = node->first; stay <= node->last; stay++)
                add_stay(timeline, row, stay);
        }
    }
}

struct timeline *timeline_create(const struct chronicle *chronicle, bool is_live)
{
    struct timeline *timeline = xcalloc(1, sizeof *timeline);
    timeline->chronicle = chronicle;
    lay_out_runs(timeline, is_live);
    find_nodes(timeline);
    make_rows(timeline);
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    if (!timeline)
        return;
    free(timeline->run_starts);
    free(timeline->nodes);
    free(timeline);
}

/* Returns whether the node is known. */
static bool add_part(struct timeline *timeline, int64_t id, struct bar *bar, double cores)
{
    const struct charted_node *node =
        bsearch(&id, timeline->nodes, timeline->node_count, sizeof *node, by_id);
    if (!node)
        return false;
    struct node_row *row = &timeline->rows[node->row];
    add_cores(timeline, &row->reserved, bar->from, bar->to, cores);
    if (bar->state == STATE_FAILED) {
        add_cores(timeline, &row->failed, bar->from, bar->to, cores);
        note(timeline, row, bar->to, ATTEMPT_FAILED);
    }
    bar->row = node->row;
    if (timeline->bar_count < MOST_BARS)
        timeline->bars[timeline->bar_count] = *bar;
    timeline->bar_count++;
    return true;
}

void timeline_add(struct timeline *timeline, const struct account *account)
{
    int64_t from = account->started_ms ? moment_of(timeline, account->run, account->started_ms) : NO_MOMENT;
    if (from == NO_MOMENT || timeline->node_count == 0) {
        timeline->untimed++;
        return;
    }
    int64_t to = moment_of(timeline, account->run, account->ended_ms);
    struct bar bar = {
        0, from, MAX(from, to), account->step, account->index, account->attempt, account->state};
    if (account->state == STATE_FAILED && timeline->bar_count < MOST_BARS)
        bar.reason = failure_reason(account);
    const struct idset *others = &account->other_nodes;
    double cores =
        (double)MAX(account->tasks, 1) * MAX(account->holding.cores, 1) / ((double)idset_count(others) + 1);
    bool is_known = add_part(timeline, account->node, &bar, cores);
    for (int64_t id = IDSET_NONE; is_known && (id = idset_next(others, id)) != IDSET_NONE;)
        is_known = add_part(timeline, id, &bar, cores);
    timeline->untimed += !is_known;
    add_cores(timeline, &timeline->used, from, to,
              (double)account->usage.cpu_us / 1000 / length_of(from, to));
}

static void accumulate(struct series *series)
{
    for (int bin = 1; bin < BINS; bin++)
        series->bins[bin] += series->bins[bin - 1];
}

static int by_row_and_start(const void *left, const void *right)
{
    const struct bar *a = left;
    const struct bar *b = right;
    return a->row != b->row     ? ORDER(a->row, b->row)
           : a->from != b->from ? ORDER(a->from, b->from)
                                : ORDER(a->to, b->to);
}

void timeline_finish(struct timeline *timeline)
{
    for (struct node_row *row = timeline->rows; row < timeline->rows + timeline->row_count; row++) {
        accumulate(&row->offered);
        accumulate(&row->reserved);
        accumulate(&row->failed);
    }
    accumulate(&timeline->used);
    qsort(timeline->bars, MIN(timeline->bar_count, MOST_BARS), sizeof *timeline->bars, by_row_and_start);
}
