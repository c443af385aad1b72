#include "launcher/watch_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/base/printable.h"

#define SHORTEST_BAR 10
#define LONGEST_BAR 40
#define SHORTEST_NAME 12
#define LONGEST_NAME 32
#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

enum column {
    COLUMN_JOB,
    COLUMN_NAME,
    COLUMN_STATE,
    COLUMN_BAR,
    COLUMN_DONE,
    COLUMN_RUNNING,
    COLUMN_FAILED,
    COLUMN_RATE,
    COLUMN_LEFT,
    COLUMN_COUNT
};

static const char *const titles[COLUMN_COUNT] = {"JOB", "NAME", "STATE", "PROGRESS", "DONE",
                                                 "RUN", "FAIL", "RATE",  "LEFT"};

enum ink state_ink(enum state state)
{
    static const enum ink inks[STATE_COUNT] = {
        [STATE_RUNNING] = INK_CYAN,     [STATE_DONE] = INK_GREEN,         [STATE_FAILED] = INK_RED,
        [STATE_CANCELLED] = INK_YELLOW, [STATE_INTERRUPTED] = INK_YELLOW, [STATE_SKIPPED] = INK_FAINT};
    return inks[state];
}

PRINTF_LIKE(1, 2) static struct quantity phrase(const char *format, ...)
{
    struct quantity result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct quantity time_left_format(int64_t ms)
{
    int64_t unit_ms = ms < HOUR_MS ? 1000 : ms < DAY_MS ? MINUTE_MS : ms < 100 * DAY_MS ? HOUR_MS : DAY_MS;
    return ms > FAR_OFF_MS ? phrase(">999d") : duration_format((ms + unit_ms - 1) / unit_ms * unit_ms);
}

static struct quantity count_format(double count)
{
    return count < 1e7   ? phrase("%.0f", count)
           : count < 1e9 ? phrase("%.1fM", count / 1e6)
                         : phrase("%.2g", count);
}

static struct quantity rate_format(int64_t beat_ns)
{
    double rate = 1e9 / (double)beat_ns;
    char unit = rate >= 1 ? 's' : rate * 60 >= 1 ? 'm' : 'h';
    rate *= unit == 's' ? 1 : unit == 'm' ? 60 : 3600;
    return phrase("%.*f/%s", rate < 9.95, rate, unit == 's' ? "s" : unit == 'm' ? "min" : "h");
}

static double count_all(const struct progress *progress)
{
    double count = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        count += (double)progress->indices[state];
    return count;
}

/* For every column but the name and the bar. */
static struct quantity cell_text(const struct headway *headway, enum column column)
{
    const uint64_t *counts = headway->progress.indices;
    double all = count_all(&headway->progress);
    uint64_t count = counts[column == COLUMN_FAILED ? STATE_FAILED : STATE_RUNNING];
    if (column == COLUMN_JOB)
        return number_format(headway->job);
    if (column == COLUMN_STATE)
        return phrase("%s", state_name(headway->state));
    if (column == COLUMN_DONE && all > 0)
        return phrase("%s/%s", count_format((double)counts[STATE_DONE]).text, count_format(all).text);
    if ((column == COLUMN_RUNNING || column == COLUMN_FAILED) && count > 0)
        return count_format((double)count);
    if (column == COLUMN_RATE && headway->beat_ns)
        return rate_format(headway->beat_ns);
    if (column == COLUMN_LEFT && headway->left_ms)
        return time_left_format(headway->left_ms);
    return phrase("-");
}

/* Every state that has an index gets a mark, so that one failure in a million shows. */
static void draw_bar(struct canvas *canvas, const struct progress *progress, size_t width)
{
    static const struct {
        enum state state;
        char mark;
    } parts[STATE_COUNT] = {{STATE_DONE, '#'},        {STATE_FAILED, 'x'},  {STATE_CANCELLED, '-'},
                            {STATE_INTERRUPTED, '-'}, {STATE_SKIPPED, '-'}, {STATE_RUNNING, '>'},
                            {STATE_WAITING, '.'}};
    double all = count_all(progress);
    double sum = 0;
    size_t unmarked = 0;
    size_t drawn = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        unmarked += progress->indices[state] > 0;
    for (int i = 0; i < STATE_COUNT; i++) {
        enum state state = parts[i].state;
        if (progress->indices[state] == 0)
            continue;
        sum += (double)progress->indices[state];
        unmarked--;
        size_t end = MIN(MAX((size_t)(sum / all * (double)width + 0.5), drawn + 1), width - unmarked);
        canvas_repeat(canvas, state == STATE_WAITING ? INK_FAINT : state_ink(state), parts[i].mark,
                      end - drawn);
        drawn = end;
    }
    canvas->gap += width - drawn + CELL_GAP;
}

static size_t total_width(const size_t widths[COLUMN_COUNT])
{
    size_t total = 0;
    for (int column = 0; column < COLUMN_COUNT; column++)
        total += widths[column] ? widths[column] + CELL_GAP : 0;
    return total - CELL_GAP;
}

/* A column of width 0 is left out. Figures have room to grow, so that the columns seldom move. */
static void choose_widths(const struct overview *overview, size_t room, size_t widths[COLUMN_COUNT])
{
    static const size_t least[COLUMN_COUNT] = {3, 4, 7, SHORTEST_BAR, 4, 3, 4, 7, 6};
    static const enum column spare[] = {COLUMN_BAR,  COLUMN_RATE,   COLUMN_RUNNING,
                                        COLUMN_LEFT, COLUMN_FAILED, COLUMN_STATE};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        widths[column] = least[column];
        for (const struct headway *row = overview->rows; row < overview->rows + overview->row_count; row++) {
            size_t width = printable_width(column == COLUMN_NAME ? row->name : cell_text(row, column).text);
            if (column == COLUMN_DONE)
                width = MAX(width, 2 * printable_width(count_format(count_all(&row->progress)).text) + 1);
            widths[column] = MAX(widths[column], MIN(width, LONGEST_NAME));
        }
    }
    widths[COLUMN_JOB] *= !overview->job.job;
    size_t name = widths[COLUMN_NAME];
    widths[COLUMN_NAME] = MIN(name, SHORTEST_NAME);
    for (size_t i = 0; i < COUNT_OF(spare) && total_width(widths) > room; i++)
        widths[spare[i]] = 0;
    widths[COLUMN_NAME] = MIN(name, widths[COLUMN_NAME] + room - MIN(total_width(widths), room));
    if (widths[COLUMN_BAR])
        widths[COLUMN_BAR] = MIN(widths[COLUMN_BAR] + room - total_width(widths), LONGEST_BAR);
}

static void draw_row(struct canvas *canvas, const struct headway *row, const size_t widths[COLUMN_COUNT])
{
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        bool is_bad = column == COLUMN_FAILED && row->progress.indices[STATE_FAILED] > 0;
        enum ink ink = column == COLUMN_STATE ? state_ink(row->state) : is_bad ? INK_RED : INK_PLAIN;
        if (widths[column] && column == COLUMN_BAR)
            draw_bar(canvas, &row->progress, widths[column]);
        else if (widths[column])
            canvas_cell(canvas, ink, column == COLUMN_NAME ? row->name : cell_text(row, column).text,
                        widths[column], column > COLUMN_BAR);
    }
    canvas_end_line(canvas);
}

static void draw_left_out(struct canvas *canvas, const int64_t left_out[STATE_COUNT])
{
    struct buffer line = {0};
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (left_out[state] > 0)
            buffer_printf(&line, "%s %" PRId64 " %s", line.length ? "," : "not shown:", left_out[state],
                          state_name(state));
    if (line.length > 0)
        canvas_sentence(canvas, INK_PLAIN, 0, line.data, 1);
    buffer_clear(&line);
}

void headways_draw(struct canvas *canvas, const struct overview *overview, size_t most_rows, size_t why_lines)
{
    size_t widths[COLUMN_COUNT];
    int64_t at_hand[STATE_COUNT] = {0};
    int64_t places[STATE_COUNT];
    int64_t left_out[STATE_COUNT];
    choose_widths(overview, canvas->frame->columns, widths);
    for (size_t i = 0; i < overview->row_count; i++)
        at_hand[overview->rows[i].state]++;
    overview_ration(at_hand, (int64_t)most_rows, places);
    for (int state = 0; state < STATE_COUNT; state++)
        left_out[state] = overview->rows_by_state[state] - places[state];
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (widths[column])
            canvas_cell(canvas, INK_BOLD,
                        column == COLUMN_NAME && overview->job.job ? "STEP" : titles[column], widths[column],
                        column > COLUMN_BAR);
    canvas_end_line(canvas);
    for (const struct headway *row = overview->rows; row < overview->rows + overview->row_count; row++) {
        if (places[row->state]-- <= 0)
            continue;
        draw_row(canvas, row, widths);
        if (row->why)
            canvas_sentence(canvas, INK_FAINT, CELL_GAP, row->why, why_lines);
    }
    draw_left_out(canvas, left_out);
}
