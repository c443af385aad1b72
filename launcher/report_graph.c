/* Draws a job's steps from left to right, each after all that it needs. Where they are too many, those of one
 * column whose names differ only in digits share a box. */
#include "launcher/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_DEPTH 24
#define FOLDED_COLUMNS 5 /* for a graph that is deeper than that */
#define MOST_ROWS 10
#define MOST_BOXES (MOST_DEPTH * MOST_ROWS)
#define MOST_EDGES 1000
#define MOST_REASONS 10

#define BOX_WIDTH 184
#define BOX_HEIGHT 58
#define COLUMN_GAP 44
#define ROW_GAP 16
#define PADDING 10
#define DIGITS "0123456789"

struct box {
    const struct step_status *first;
    size_t step_count;
    bool is_mixed; /* its steps' names are not alike */
    struct progress progress;
    unsigned states; /* a bit for that of each step */
    int row;
};

/* Box number N is in column N / MOST_ROWS. */
struct graph {
    struct box boxes[MOST_BOXES];
    int box_counts[MOST_DEPTH];
    unsigned char edges[MOST_BOXES][MOST_BOXES]; /* from the needed box: 0, or 1 + the kind of need */
    int columns;
    int rows;
    int depth;
    size_t edge_count;
    bool has_kind[NEED_COUNT];
};

static bool is_sound(const struct report *report, const struct dependency *dependency)
{
    return (size_t)MAX(dependency->step, dependency->need.step) < report->status.step_count;
}

/* For each step, to free: the number of steps in the longest chain that ends with it. */
static int *find_depths(const struct report *report)
{
    const struct chronicle *chronicle = &report->chronicle;
    size_t count = report->status.step_count;
    int *depths = xcalloc(count, sizeof *depths);
    int *stack = xcalloc(count, sizeof *stack);
    size_t *next = xcalloc(count, sizeof *next); /* of its dependencies, to look at */
    for (size_t i = chronicle->dependency_count; i-- > 0;)
        if (is_sound(report, &chronicle->dependencies[i]))
            next[chronicle->dependencies[i].step] = i;
    for (size_t root = 0; root < count; root++) {
        size_t height = depths[root] == 0;
        depths[root] += depths[root] == 0;
        stack[0] = (int)root;
        while (height > 0) {
            int step = stack[height - 1];
            const struct dependency *one =
                next[step] < chronicle->dependency_count ? &chronicle->dependencies[next[step]] : NULL;
            if (!one || one->step != step || !is_sound(report, one)) {
                height--;
            } else if (depths[one->need.step] == 0) {
                depths[one->need.step] = 1;
                stack[height++] = one->need.step;
            } else {
                depths[step] = MAX(depths[step], depths[one->need.step] + 1);
                next[step]++;
            }
        }
    }
    free(next);
    free(stack);
    return depths;
}

static bool are_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* Returns the number of its box. */
static int place_step(struct graph *graph, int column, bool is_crowded, const struct step_status *step)
{
    struct box *boxes = &graph->boxes[(size_t)column * MOST_ROWS];
    int *count = &graph->box_counts[column];
    int place = is_crowded ? 0 : *count;
    while (place < MIN(*count, MOST_ROWS - 1) && !are_alike(boxes[place].first->name, step->name))
        place++;
    struct box *box = &boxes[place];
    if (place == *count) {
        box->first = step;
        ++*count;
        graph->rows = MAX(graph->rows, *count);
    }
    box->is_mixed |= !are_alike(box->first->name, step->name);
    box->step_count++;
    box->states |= 1U << step->state;
    progress_add_step(&box->progress, step);
    return column * MOST_ROWS + place;
}

static void fill(struct graph *graph, const struct report *report)
{
    size_t count = report->status.step_count;
    int *places = find_depths(report); /* and then columns, and then boxes */
    for (size_t i = 0; i < count; i++)
        graph->depth = MAX(graph->depth, places[i]);
    graph->columns = graph->depth > MOST_DEPTH ? FOLDED_COLUMNS : graph->depth;
    size_t crowds[MOST_DEPTH] = {0};
    for (size_t i = 0; i < count; i++) {
        places[i] = (int)((int64_t)(places[i] - 1) * graph->columns / MAX(graph->depth, 1));
        crowds[places[i]]++;
    }
    for (size_t i = 0; i < count; i++)
        places[i] = place_step(graph, places[i], crowds[places[i]] > MOST_ROWS, &report->status.steps[i]);
    for (size_t i = 0; i < report->chronicle.dependency_count; i++) {
        const struct dependency *one = &report->chronicle.dependencies[i];
        if (is_sound(report, one) && places[one->need.step] / MOST_ROWS < places[one->step] / MOST_ROWS)
            graph->edges[places[one->need.step]][places[one->step]] = (unsigned char)(1 + one->need.kind);
    }
    free(places);
}

static double mean_row_needed(const struct graph *graph, int number)
{
    int sum = 0;
    int count = 0;
    for (int from = 0; from < number; from++) {
        sum += graph->edges[from][number] ? graph->boxes[from].row : 0;
        count += graph->edges[from][number] != 0;
    }
    return (double)sum / MAX(count, 1);
}

/* Boxes take the order of those that they need, so that few edges cross. */
static void order_column(struct graph *graph, int column)
{
    int count = graph->box_counts[column];
    double wishes[MOST_ROWS];
    for (int i = 0; i < count; i++)
        wishes[i] = mean_row_needed(graph, column * MOST_ROWS + i);
    for (int i = 0; i < count; i++) {
        int row = (graph->rows - count) / 2;
        for (int other = 0; other < count; other++)
            row += wishes[other] < wishes[i] || (wishes[other] == wishes[i] && other < i);
        graph->boxes[column * MOST_ROWS + i].row = row;
    }
}

static int left_of(int number)
{
    return 1 + number / MOST_ROWS * (BOX_WIDTH + COLUMN_GAP);
}

static int top_of(const struct graph *graph, int number)
{
    return ROW_GAP + graph->boxes[number].row * (BOX_HEIGHT + ROW_GAP);
}

static void curve_to(int x, int from_y, int y, struct buffer *out)
{
    buffer_printf(out, "C%d %d %d %d %d %d", x - COLUMN_GAP / 2, from_y, x - COLUMN_GAP / 2, y, x, y);
}

/* One that passes columns runs between two rows, so that it does not seem to touch their boxes. */
static void draw_edge(const struct graph *graph, int from, int to, enum need_kind kind, struct buffer *out)
{
    int y = top_of(graph, from) + BOX_HEIGHT / 2;
    buffer_printf(out, "<path class=\"edge %s\" d=\"M%d %d", need_kind_name(kind), left_of(from) + BOX_WIDTH,
                  y);
    if (to / MOST_ROWS > from / MOST_ROWS + 1) {
        int between = top_of(graph, from) - ROW_GAP / 2 +
                      (graph->boxes[to].row > graph->boxes[from].row ? BOX_HEIGHT + ROW_GAP : 0);
        curve_to(left_of(from + MOST_ROWS), y, between, out);
        buffer_printf(out, "H%d", left_of(to) - COLUMN_GAP);
        y = between;
    }
    curve_to(left_of(to) - 6, y, top_of(graph, to) + BOX_HEIGHT / 2, out);
    buffer_printf(out, "\"><title>%s</title></path>\n", need_kind_name(kind));
}

static const enum state by_weight[] = {STATE_FAILED,  STATE_RUNNING, STATE_INTERRUPTED, STATE_CANCELLED,
                                       STATE_WAITING, STATE_DONE,    STATE_SKIPPED};

static enum state state_of(const struct box *box)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(by_weight) && !(box->states & 1U << by_weight[i]))
        i++;
    return by_weight[i];
}

static void print_name(const struct box *box, size_t most, struct buffer *out)
{
    if (box->step_count == 1) {
        html_text(out, box->first->name, most);
        return;
    }
    struct buffer pattern = {0};
    for (const char *at = box->is_mixed ? "others" : box->first->name; *at; at += MAX(strspn(at, DIGITS), 1))
        buffer_append(&pattern, isdigit((unsigned char)*at) ? "*" : at, 1);
    html_text(out, buffer_text(&pattern), most / 2);
    buffer_printf(out, " (%s steps)", count_format(box->step_count).text);
    buffer_clear(&pattern);
}

static void print_counts(const struct box *box, size_t most, struct buffer *out)
{
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(by_weight) && (box->step_count > 1 || box->first->indexed); i++)
        if (box->progress.indices[by_weight[i]] > 0)
            buffer_printf(&text, "%s%s %s", text.length ? ", " : "",
                          count_format(box->progress.indices[by_weight[i]]).text, state_name(by_weight[i]));
    html_text(out, text.length ? text.data : state_name(state_of(box)), most);
    buffer_clear(&text);
}

static void draw_progress(const struct progress *progress, struct buffer *out)
{
    static const enum state shown[] = {STATE_DONE, STATE_RUNNING, STATE_CANCELLED, STATE_INTERRUPTED,
                                       STATE_FAILED};
    double total = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        total += (double)progress->indices[state];
    int whole = BOX_WIDTH - 2 * PADDING;
    buffer_printf(out, "<path class=present d=\"M%d 44h%dv5H%d\"/>", PADDING, whole, PADDING);
    double x = PADDING;
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (progress->indices[shown[i]] == 0)
            continue;
        double width = MAX(whole * (double)progress->indices[shown[i]] / total, 2);
        buffer_printf(out, "<path class=%s d=\"M%.1f 44h%.1fv5h-%.1f\"/>", state_name(shown[i]),
                      MIN(x, PADDING + whole - width), width, width);
        x += width;
    }
}

static void draw_box(const struct graph *graph, int number, struct buffer *out)
{
    const struct box *box = &graph->boxes[number];
    buffer_printf(out, "<g class=%s transform=\"translate(%d %d)\"><title>", state_name(state_of(box)),
                  left_of(number), top_of(graph, number));
    print_name(box, 100, out);
    buffer_append_text(out, ": ");
    print_counts(box, 120, out);
    buffer_printf(out, "</title><rect class=box width=%d height=%d rx=\"7\"/><text class=bold x=%d y=19>",
                  BOX_WIDTH, BOX_HEIGHT, PADDING);
    print_name(box, 19, out);
    buffer_printf(out, "</text><text class=dim x=%d y=36>", PADDING);
    print_counts(box, 28, out);
    buffer_append_text(out, "</text>");
    draw_progress(&box->progress, out);
    buffer_append_text(out, "</g>\n");
}

static void draw(struct graph *graph, struct buffer *out)
{
    int width = graph->columns * (BOX_WIDTH + COLUMN_GAP) - COLUMN_GAP + 2;
    buffer_printf(
        out,
        "<div class=wide><svg viewBox=\"0 0 %d %d\" style=\"max-width:%dpx;min-width:%dpx\" role=img"
        " aria-label=\"Steps and their needs\"><marker id=tip markerWidth=6 markerHeight=6 refY=3>"
        "<path d=\"M0 0 6 3 0 6\"/></marker><g marker-end=\"url(#tip)\">\n",
        width, graph->rows * (BOX_HEIGHT + ROW_GAP) + ROW_GAP, width, width * 3 / 4);
    for (int from = 0; from < MOST_BOXES; from++) {
        for (int to = from; to < MOST_BOXES; to++) {
            if (!graph->edges[from][to] || graph->edge_count++ >= MOST_EDGES)
                continue;
            enum need_kind kind = (enum need_kind)(graph->edges[from][to] - 1);
            graph->has_kind[kind] = true;
            draw_edge(graph, from, to, kind, out);
        }
    }
    buffer_append_text(out, "</g>");
    for (int number = 0; number < MOST_BOXES; number++)
        if (graph->boxes[number].step_count > 0)
            draw_box(graph, number, out);
    buffer_append_text(out, "</svg></div>\n");
}

static void print_notes(const struct graph *graph, const struct report *report, struct buffer *out)
{
    size_t boxes = 0;
    for (int column = 0; column < graph->columns; column++)
        boxes += (size_t)graph->box_counts[column];
    const bool *has = graph->has_kind;
    bool has_dots = has[NEED_FAILURE] || has[NEED_ALWAYS] || has[NEED_READY];
    if (has[NEED_EACH] || has_dots)
        html_note(out, "A solid arrow needs <code>success</code>.%s%s",
                  has[NEED_EACH] ? " A dashed one needs <code>each</code>." : "",
                  has_dots
                      ? " A dotted one needs <code>failure</code>, <code>always</code> or <code>ready</code>."
                      : "");
    if (boxes < report->status.step_count)
        html_note(out, "The %s steps are too many to draw each, so those with like names share a box.",
                  count_format(report->status.step_count).text);
    if (graph->columns < graph->depth)
        html_note(out,
                  "The longest chain has %s steps. It is folded into %d columns, and needs within one are "
                  "left out.",
                  count_format((uint64_t)graph->depth).text, graph->columns);
    if (graph->edge_count > MOST_EDGES)
        html_note(out, "Left out: %s arrows.", count_format(graph->edge_count - MOST_EDGES).text);
    if (report->chronicle.run_count == 0)
        html_note(out, "Left out: the steps' needs, which a store of format 1 does not hold.");
}

static void print_reasons(const struct job_status *status, struct buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < status->step_count; i++) {
        if (!status->steps[i].why || count++ >= MOST_REASONS)
            continue;
        buffer_append_text(out, "<p><b>");
        html_text(out, status->steps[i].name, 100);
        buffer_append_text(out, "</b>: ");
        html_text(out, status->steps[i].why, 400);
        buffer_append_text(out, "</p>\n");
    }
    if (count > MOST_REASONS)
        html_note(out, "<code>muster status</code> explains %s more.",
                  count_format(count - MOST_REASONS).text);
}

void graph_print(const struct report *report, struct buffer *out)
{
    if (report->status.step_count == 0)
        return;
    struct graph *graph = xcalloc(1, sizeof *graph);
    fill(graph, report);
    for (int column = 0; column < graph->columns; column++)
        order_column(graph, column);
    buffer_append_text(out, "<section id=steps><h2>Steps</h2>\n");
    draw(graph, out);
    print_reasons(&report->status, out);
    print_notes(graph, report, out);
    buffer_append_text(out, "</section>\n");
    free(graph);
}
