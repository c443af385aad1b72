/* What each step used, beside what it reserved. */
#include "launcher/report_timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define MOST_ROWS 25
#define NOTHING "–"

static void print_cell(bool is_known, struct quantity value, struct buffer *out)
{
    buffer_printf(out, "<td>%s", is_known ? value.text : NOTHING);
}

static void print_size(int64_t bytes, struct buffer *out)
{
    print_cell(bytes > 0, size_format(bytes), out);
}

static void print_gauge(struct efficiency efficiency, struct buffer *out)
{
    if (efficiency.reserved <= 0) {
        buffer_append_text(out, "<td>" NOTHING);
        return;
    }
    double percent = 100 * efficiency.used / efficiency.reserved;
    buffer_printf(out, "<td>%.0f%%<span class=\"gauge %s\"><i style=\"width:%.0f%%\"></i></span>", percent,
                  percent > 110 ? "failed" : "done", MIN(percent, 100));
}

static void print_row(const char *name, const struct step_usage *step, struct buffer *out)
{
    bool is_measured = step->sum.gatherer_count > 0;
    buffer_append_text(out, "<tr><td>");
    html_text(out, name, 40);
    print_cell(true, count_format((uint64_t)step->attempts), out);
    print_cell(is_measured, span_format(step->sum.wall_ms), out);
    print_cell(is_measured, span_format(step->sum.cpu_us / 1000), out);
    print_gauge(step->cpu, out);
    print_size(step->sum.peak_task_bytes, out);
    print_size(step->memory_bytes, out);
    print_gauge(step->memory, out);
    print_size(step_usage_suggestion(step), out);
    buffer_append_text(out, step_usage_is_short(step) ? " or more\n" : "\n");
}

/* Puts the steps that reserved the most CPU time in `chosen`, in the job's order. Returns how many have run.
 */
static size_t choose(const struct report *report, size_t chosen[MOST_ROWS])
{
    const struct step_usage *steps = report->steps;
    size_t count = 0;
    for (size_t i = 0; i < report->status.step_count; i++) {
        if (steps[i].attempts == 0)
            continue;
        if (count++ < MOST_ROWS) {
            chosen[count - 1] = i;
            continue;
        }
        size_t least = 0;
        for (size_t n = 1; n < MOST_ROWS; n++)
            least = steps[chosen[n]].cpu.reserved <= steps[chosen[least]].cpu.reserved ? n : least;
        if (steps[i].cpu.reserved <= steps[chosen[least]].cpu.reserved)
            continue;
        for (size_t n = least; n + 1 < MOST_ROWS; n++)
            chosen[n] = chosen[n + 1];
        chosen[MOST_ROWS - 1] = i;
    }
    return count;
}

void use_print(const struct report *report, struct buffer *out)
{
    size_t chosen[MOST_ROWS];
    size_t count = choose(report, chosen);
    if (count == 0)
        return;
    buffer_append_text(out, "<section id=use><h2>Use against reservation</h2>\n");
    timeline_print_cores(report->timeline, out);
    buffer_append_text(
        out, "<div class=wide><table><tr><th>Step<th>Attempts<th>Wall time<th>CPU time"
             "<th>Of reserved cores<th>Largest task<th>Reserved<th>Of reserved memory<th>Suggested\n");
    for (size_t i = 0; i < MIN(count, MOST_ROWS); i++)
        print_row(report->status.steps[chosen[i]].name, &report->steps[chosen[i]], out);
    buffer_append_text(out, "</table></div>\n");
    if (report->all.sum.gatherer_count == 0)
        html_note(out, "Nothing was measured: no attempt's end is stored, or the store has format 1.");
    else
        html_note(
            out,
            "Times are sums over the attempts. Memory is for each task, and the suggestion is the largest "
            "peak plus %d%%, or twice what proved too little.",
            SUGGESTED_MARGIN_PERCENT);
    if (count > MOST_ROWS)
        html_note(out,
                  "Left out: the %s steps that reserved the least CPU time. <code>muster usage %" PRId64
                  "</code> has them.",
                  count_format(count - MOST_ROWS).text, report->status.id);
    buffer_append_text(out, "</section>\n");
}
