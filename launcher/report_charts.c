/* Draws a timeline: a bar for each attempt while they are few, and otherwise each row's load. */
#include "launcher/report_timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BIN_WIDTH 2
#define LEFT 170
#define RIGHT (LEFT + BINS * BIN_WIDTH)
#define WIDTH (RIGHT + 20)
#define AXIS_HEIGHT 22
#define HEADING_HEIGHT 26
#define ROW_GAP 5
#define CORES_HEIGHT 110
#define LETTER_WIDTH 6
#define MARK_WIDTH 10

#define MOST_LANES 240
#define MOST_MARKS 400
#define MOST_BREAKS 40
#define STEP_COLOURS 5
/* Below this, a sum of cores is only rounding. */
#define NO_CORES 1e-6

struct chart {
    const struct timeline *timeline;
    const struct job_status *status;
    bool has_bars;
    int lanes[MOST_BARS]; /* of each bar, within its row */
    int lane_counts[MOST_NODE_ROWS];
    int lane_height;
    int tops[MOST_NODE_ROWS];
    int heights[MOST_NODE_ROWS];
    int height;
    double fullest; /* the share of a row's cores that its height stands for */
    size_t marks;
};

static double x_of(const struct timeline *timeline, int64_t moment)
{
    return LEFT + (double)moment * (RIGHT - LEFT) / (double)timeline->length_ms;
}

static int64_t tick_ms(int64_t length_ms)
{
    static const int64_t round_ms[] = {1,       2,        5,        10,      20,     50,      100,
                                       200,     500,      1000,     2000,    5000,   10000,   20000,
                                       30000,   60000,    120000,   300000,  600000, 1800000, 3600000,
                                       7200000, 21600000, 43200000, 86400000};
    int64_t tick = 1;
    for (size_t i = 1; tick * 10 < length_ms; i++)
        tick = i < COUNT_OF(round_ms) ? round_ms[i] : 2 * tick;
    return tick;
}

static void open_chart(const struct timeline *timeline, int height, const char *label, struct buffer *out)
{
    buffer_printf(out, "<div class=wide><svg class=chart viewBox=\"0 0 %d %d\" role=img aria-label=\"%s\">\n",
                  WIDTH, height, label);
    for (int64_t moment = 0; moment <= timeline->length_ms; moment += tick_ms(timeline->length_ms)) {
        double x = x_of(timeline, moment);
        buffer_printf(
            out, "<path class=grid d=\"M%.1f 16V%d\"/><text class=\"dim middle\" x=%.1f y=11>%s</text>\n", x,
            height, x, duration_format(moment).text);
    }
}

static void close_chart(const struct timeline *timeline, int height, struct buffer *out)
{
    for (size_t i = 1; i < timeline->chronicle->run_count && i <= MOST_BREAKS; i++)
        buffer_printf(out, "<path class=break d=\"M%.1f 16V%d\"/>", x_of(timeline, timeline->run_starts[i]),
                      height);
    buffer_append_text(out, "</svg></div>\n");
}

static double highest(const struct series *series)
{
    double most = 0;
    for (int bin = 0; bin < BINS; bin++)
        most = MAX(most, series->bins[bin]);
    return most;
}

/* `full` cores reach the whole height, and any at all are seen. */
static void draw_area(const struct series *series, double full, int bottom, int height, const char *class,
                      struct buffer *out)
{
    buffer_printf(out, "<path class=%s d=\"M%d %d", class, LEFT, bottom);
    int level = 0;
    int since = 0;
    for (int bin = 0; bin <= BINS; bin++) {
        double cores = bin < BINS ? series->bins[bin] : 0;
        int next = cores < NO_CORES ? 0 : (int)MAX(MIN(cores / MAX(full, NO_CORES), 1) * height + 0.5, 1);
        if (next == level)
            continue;
        buffer_printf(out, "h%dv%d", (bin - since) * BIN_WIDTH, level - next);
        level = next;
        since = bin;
    }
    buffer_append_text(out, "z\"/>\n");
}

/* Returns how many there are, or more than MOST_LANES. */
static int assign_lanes(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    int64_t ends[MOST_LANES + 1] = {0};
    int total = 0;
    for (size_t i = 0; i < timeline->bar_count && total <= MOST_LANES; i++) {
        const struct bar *bar = &timeline->bars[i];
        int *count = &chart->lane_counts[bar->row];
        int lane = 0;
        while (lane < *count && ends[lane] > bar->from)
            lane++;
        total += lane == *count;
        *count += lane == *count;
        ends[lane] = bar->to;
        chart->lanes[i] = lane;
    }
    return total;
}

/* As shares of a row's cores: those that a single node had at the time, or the most that several ever had. */
static struct series shares_of(const struct node_row *row, const struct series *cores)
{
    double most = highest(&row->offered);
    struct series shares = {0};
    for (int bin = 0; bin < BINS; bin++)
        if (cores->bins[bin] >= NO_CORES)
            shares.bins[bin] =
                MAX(cores->bins[bin] / MAX(row->node_count > 1 ? most : row->offered.bins[bin], NO_CORES),
                    NO_CORES);
    return shares;
}

static bool starts_group(const struct timeline *timeline, size_t row)
{
    return row == 0 || timeline->rows[row].group != timeline->rows[row - 1].group;
}

static void lay_out(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    bool is_few = timeline->bar_count <= MOST_BARS && timeline->row_count == timeline->node_count;
    int lanes = is_few ? assign_lanes(chart) : 0;
    chart->has_bars = is_few && lanes <= MOST_LANES;
    chart->lane_height = MAX(MIN(720 / MAX(lanes, 1), 17), 3);
    int load_height = MAX(MIN(400 / (int)timeline->row_count, 60), 14);
    chart->height = AXIS_HEIGHT;
    for (size_t i = 0; i < timeline->row_count; i++) {
        const struct node_row *row = &timeline->rows[i];
        chart->tops[i] = chart->height + (starts_group(timeline, i) ? HEADING_HEIGHT : 0);
        chart->heights[i] =
            chart->has_bars ? MAX(chart->lane_counts[i] * chart->lane_height, 17) : load_height;
        chart->height = chart->tops[i] + chart->heights[i] + ROW_GAP;
        struct series load = shares_of(row, &row->reserved);
        double share = highest(&load);
        chart->fullest = MAX(chart->fullest, MIN(share, 1));
    }
}

static void draw_heading(const struct chart *chart, const struct node_group *group, int y, struct buffer *out)
{
    buffer_printf(out, "<text class=bold y=%d>", y);
    html_text(out, group->name ? group->name : "other groups", 20);
    buffer_append_text(out, "</text>");
    int64_t joined = group->joined < INT64_MAX ? group->joined : 0;
    double x = x_of(chart->timeline, joined);
    buffer_printf(out, "<text class=\"dim%s\" x=%.1f y=%d>%s node%s", x > RIGHT - 200 ? " end" : "", x, y,
                  count_format(group->node_count).text, plural(group->node_count));
    if (joined > 0)
        buffer_printf(out, ", joining at %s", span_format(joined).text);
    buffer_append_text(out, "</text>\n");
}

static void draw_label(const struct node_row *row, int y, struct buffer *out)
{
    buffer_printf(out, "<text class=dim x=12 y=%d><tspan class=bold>%" PRId64, y, row->first->node);
    if (row->node_count > 1)
        buffer_printf(out, "–%" PRId64, row->last->node);
    buffer_append_text(out, "</tspan>");
    if (row->node_count == 1) {
        buffer_append_text(out, " · ");
        html_text(out, row->last->host, 16);
    }
    buffer_append_text(out, "<title>");
    html_text(out, row->first->host, 255);
    if (strcmp(row->first->host, row->last->host) != 0) {
        buffer_append_text(out, row->node_count > 1 ? " to " : ", and later ");
        html_text(out, row->last->host, 255);
    }
    if (row->node_count > 1)
        buffer_printf(out, ": %zu nodes", row->node_count);
    else
        buffer_printf(out, ": %" PRId64 " core%s", row->last->cores, plural((uint64_t)row->last->cores));
    buffer_append_text(out, "</title></text>\n");
}

static void draw_marks(struct chart *chart, size_t number, struct buffer *out)
{
    static const struct {
        enum happening what;
        const char *name;
        const char *shape;
    } marks[] = {{NODE_JOINED, "joined", "m-7-4 4 4-4 4"},
                 {NODE_LEFT, "left", "m2-6v12"},
                 {NODE_WAS_LOST, "lost", "m3-4 8 8m0-8-8 8"}};
    const struct node_row *row = &chart->timeline->rows[number];
    int y = chart->tops[number] + chart->heights[number] / 2;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        for (int bin = 0; bin < BINS; bin++) {
            if (!(row->happenings[bin] & marks[i].what) || chart->marks++ >= MOST_MARKS)
                continue;
            buffer_printf(out, "<path class=mark d=\"M%d %d%s\"><title>%s</title></path>",
                          LEFT + bin * BIN_WIDTH, y, marks[i].shape, marks[i].name);
            bin += MARK_WIDTH / BIN_WIDTH;
        }
    }
}

static void draw_row(const struct chart *chart, size_t number, struct buffer *out)
{
    const struct timeline *timeline = chart->timeline;
    const struct node_row *row = &timeline->rows[number];
    int top = chart->tops[number];
    int height = chart->heights[number];
    if (starts_group(timeline, number))
        draw_heading(chart, &timeline->groups[row->group], top - 7, out);
    draw_label(row, top + height / 2 + 4, out);
    double cores = highest(&row->offered);
    draw_area(&row->offered, row->node_count > 1 ? cores : NO_CORES, top + height, height, "present", out);
    if (chart->has_bars)
        return;
    struct series load = shares_of(row, &row->reserved);
    draw_area(&load, chart->fullest, top + height, height, "done", out);
    load = shares_of(row, &row->failed);
    draw_area(&load, chart->fullest, top + height, height, "failed", out);
    /* Beneath the row, since one failure among a million is too faint to see in it. */
    struct series ticks = {0};
    for (int bin = 0; bin < BINS; bin++)
        ticks.bins[bin] = (row->happenings[bin] & ATTEMPT_FAILED) != 0;
    draw_area(&ticks, 1, top + height + 3, 2, "failed", out);
}

static bool colours_steps(const struct chart *chart)
{
    return chart->has_bars && chart->status->step_count <= STEP_COLOURS;
}

static const char *step_class(int step)
{
    static const char *const classes[STEP_COLOURS] = {"step0", "step1", "step2", "step3", "step4"};
    return classes[step];
}

static void draw_bar(const struct chart *chart, const struct bar *bar, int lane, struct buffer *out)
{
    const struct step_status *step = &chart->status->steps[bar->step];
    double x = x_of(chart->timeline, bar->from);
    double width = MAX(x_of(chart->timeline, bar->to) - x - 0.7, 1);
    int y = chart->tops[bar->row] + lane * chart->lane_height;
    bool has_failed = bar->state == STATE_FAILED;
    buffer_printf(out, "<rect class=%s x=%.1f y=%d width=%.1f height=%d rx=2><title>",
                  bar->state == STATE_DONE && colours_steps(chart) ? step_class(bar->step)
                                                                   : state_name(bar->state),
                  x, y, width, chart->lane_height - 1);
    html_index(out, step, bar->index, 40);
    buffer_printf(out, ", attempt %d, %s: %s</title></rect>\n", bar->attempt,
                  span_format(bar->to - bar->from).text,
                  has_failed ? bar->reason.text : state_name(bar->state));
    if (chart->lane_height < 13)
        return;
    struct buffer label = {0};
    buffer_append_text(&label, has_failed ? "× " : "");
    html_index(&label, step, bar->index, 40);
    bool fits = (double)label.length * LETTER_WIDTH + 4 < width;
    if (fits || (has_failed && width > 2 * LETTER_WIDTH))
        buffer_printf(out, "<text x=%.0f y=%d>%s</text>", x + 3, y + chart->lane_height / 2 + 3,
                      fits ? label.data : "×");
    buffer_clear(&label);
}

static void print_legend(const struct chart *chart, struct buffer *out)
{
    bool has[STATE_COUNT] = {0};
    for (size_t i = 0; chart->has_bars && i < chart->timeline->bar_count; i++)
        has[chart->timeline->bars[i].state] = true;
    buffer_append_text(out, "<p class=legend>");
    for (size_t i = 0; colours_steps(chart) && i < chart->status->step_count; i++)
        if (!idset_is_empty(&chart->status->steps[i].indices[STATE_DONE]))
            html_key(out, step_class((int)i), chart->status->steps[i].name);
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (has[state] && !(state == STATE_DONE && colours_steps(chart)))
            html_key(out, state_name(state), state_name(state));
    if (!chart->has_bars) {
        html_key(out, "done", "cores reserved");
        html_key(out, "failed", "by failed attempts, ticked beneath");
    }
    html_key(out, "present", "node present");
    if (chart->marks > 0)
        buffer_append_text(
            out, "<span><b>&gt;</b> joined</span><span><b>|</b> left</span><span><b>✕</b> lost</span>");
    buffer_append_text(out, "</p>\n");
}

static void print_notes(const struct chart *chart, struct buffer *out)
{
    const struct timeline *timeline = chart->timeline;
    size_t runs = timeline->chronicle->run_count;
    if (!chart->has_bars)
        html_note(out,
                  "There are too many %s to draw each attempt. A row shows the mean load of %s, "
                  "and its full height is %.3g%% of the cores.",
                  timeline->row_count < timeline->node_count ? "nodes" : "attempts",
                  timeline->row_count < timeline->node_count ? "several nodes" : "its node",
                  100 * chart->fullest);
    if (chart->marks > MOST_MARKS)
        html_note(out, "Only the first %d joinings and departures are marked.", MOST_MARKS);
    if (runs > 1)
        html_note(
            out,
            "The time between the job's %s runs is left out. A dashed line marks where it was resumed%s.",
            count_format(runs).text, runs - 1 > MOST_BREAKS ? ", at first" : "");
}

static void print_chart(const struct report *report, struct buffer *out)
{
    const struct timeline *timeline = report->timeline;
    struct chart *chart = xcalloc(1, sizeof *chart);
    chart->timeline = timeline;
    chart->status = &report->status;
    lay_out(chart);
    open_chart(timeline, chart->height, "Attempts over time, by node", out);
    for (size_t i = 0; i < timeline->row_count; i++)
        draw_row(chart, i, out);
    buffer_append_text(out, "<g class=bars>");
    for (size_t i = 0; chart->has_bars && i < timeline->bar_count; i++)
        draw_bar(chart, &timeline->bars[i], chart->lanes[i], out);
    buffer_append_text(out, "</g>");
    for (size_t i = 0; i < timeline->row_count; i++)
        draw_marks(chart, i, out);
    close_chart(timeline, chart->height, out);
    print_legend(chart, out);
    print_notes(chart, out);
    free(chart);
}

void timeline_print(const struct report *report, struct buffer *out)
{
    const struct timeline *timeline = report->timeline;
    buffer_append_text(out, "<section id=timeline><h2>Timeline</h2>\n");
    if (timeline->row_count > 0)
        print_chart(report, out);
    if (timeline->untimed > 0)
        html_note(out, "Left out: %s attempt%s with no stored time or node, as in a store of format 1.",
                  count_format(timeline->untimed).text, plural(timeline->untimed));
    if (report->all.attempts == 0)
        html_note(out, "No attempt has started.");
    buffer_append_text(out, "</section>\n");
}

void timeline_print_cores(const struct timeline *timeline, struct buffer *out)
{
    if (timeline->bar_count == 0)
        return;
    struct series offered = {0};
    struct series reserved = {0};
    for (const struct node_row *row = timeline->rows; row < timeline->rows + timeline->row_count; row++) {
        for (int bin = 0; bin < BINS; bin++) {
            offered.bins[bin] += row->offered.bins[bin];
            reserved.bins[bin] += row->reserved.bins[bin];
        }
    }
    uint64_t full = (uint64_t)MIN(MAX(MAX(highest(&offered), highest(&reserved)) + 0.5, 1), INT32_MAX);
    int bottom = AXIS_HEIGHT + CORES_HEIGHT;
    open_chart(timeline, bottom + 2, "Cores offered, reserved and used over time", out);
    buffer_printf(
        out, "<text class=\"dim end\" x=%d y=%d>%s core%s</text><text class=\"dim end\" x=%d y=%d>0</text>",
        LEFT - 10, AXIS_HEIGHT + 8, count_format(full).text, plural(full), LEFT - 10, bottom);
    draw_area(&offered, (double)full, bottom, CORES_HEIGHT, "present", out);
    draw_area(&reserved, (double)full, bottom, CORES_HEIGHT, "reserved", out);
    draw_area(&timeline->used, (double)full, bottom, CORES_HEIGHT, "done", out);
    close_chart(timeline, bottom + 2, out);
    buffer_append_text(out, "<p class=legend>");
    html_key(out, "present", "offered");
    html_key(out, "reserved", "reserved");
    html_key(out, "done", "used, as each attempt's mean");
    buffer_append_text(out, "</p>\n");
}
