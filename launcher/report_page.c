/* A report's page: its head, its summary, and the order of its parts. */
#include "launcher/report_timeline.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#define MOST_VERDICT_LINES 10

/* The page has no script and loads nothing, and this has the browser hold it to that. */
#define POLICY "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

static uint64_t capped_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

void progress_add_step(struct progress *progress, const struct step_status *step)
{
    for (int state = 0; state < STATE_COUNT; state++)
        progress->indices[state] = capped_sum(progress->indices[state], idset_count(&step->indices[state]));
}

static struct quantity date_format(int64_t ms)
{
    struct quantity date = {{0}};
    struct tm local;
    if (localtime_r(&(time_t){ms / 1000}, &local))
        strftime(date.text, sizeof date.text, "%F %T %z", &local);
    return date;
}

static void print_tile(const char *name, const char *class, const char *value, struct buffer *out)
{
    buffer_printf(out, "<div><dt>%s<dd class=\"%s\">%s</div>", name, class, value);
}

static void print_tiles(const struct report *report, struct buffer *out)
{
    struct progress progress = {0};
    for (size_t i = 0; i < report->status.step_count; i++)
        progress_add_step(&progress, &report->status.steps[i]);
    uint64_t unfinished = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        if (state != STATE_DONE && state != STATE_FAILED)
            unfinished = capped_sum(unfinished, progress.indices[state]);
    uint64_t failed = progress.indices[STATE_FAILED];
    buffer_append_text(out, "<dl class=tiles>");
    if (report->chronicle.run_count > 0)
        print_tile("Time", "", span_format(report->timeline->length_ms).text, out);
    print_tile("Indices done", "", count_format(progress.indices[STATE_DONE]).text, out);
    print_tile("Failed", failed ? "failed" : "", count_format(failed).text, out);
    if (unfinished > 0)
        print_tile("Unfinished", "", count_format(unfinished).text, out);
    if (report->timeline->node_count > 0)
        print_tile("Nodes", "", count_format(report->timeline->node_count).text, out);
    if (report->all.sum.gatherer_count > 0)
        print_tile("CPU time", "", span_format(report->all.sum.cpu_us / 1000).text, out);
    buffer_append_text(out, "</dl>\n");
}

static void print_header(const struct report *report, struct buffer *out)
{
    const struct job_status *status = &report->status;
    buffer_append_text(out, "<header><h1>");
    html_text(out, status->name, 200);
    buffer_printf(out, " <small>job %" PRId64 "</small> ", status->id);
    html_badge(out, status->state);
    buffer_append_text(out, "</h1><p class=note>");
    if (report->chronicle.run_count > 0 && report->chronicle.runs->run == 1)
        buffer_printf(out, "Started %s · ", date_format(report->chronicle.runs->started_ms).text);
    buffer_printf(out, "%s step%s · %s attempt%s", count_format(status->step_count).text,
                  plural(status->step_count), count_format((uint64_t)report->all.attempts).text,
                  plural((uint64_t)report->all.attempts));
    if (report->is_live)
        buffer_printf(out, " · as of %s", date_format(report->chronicle.read_ms).text);
    else
        buffer_printf(out, " · exit status %d", status->exit_code);
    buffer_append_text(out, "</p>\n");
    print_tiles(report, out);
    buffer_append_text(out, "</header>\n");
}

static void print_verdict(const struct job_status *status, struct buffer *out)
{
    if (status->verdict.count == 0)
        return;
    buffer_printf(out, "<section id=verdict class=\"verdict %s\">", state_name(status->state));
    for (size_t i = 0; i < MIN(status->verdict.count, MOST_VERDICT_LINES); i++) {
        buffer_append_text(out, "<p>");
        html_text(out, status->verdict.items[i], 1000);
        buffer_append_text(out, "</p>");
    }
    if (status->verdict.count > MOST_VERDICT_LINES)
        html_note(out, "<code>muster status %" PRId64 "</code> says more.", status->id);
    buffer_append_text(out, "</section>\n");
}

void report_print(const struct report *report, struct buffer *out)
{
    buffer_append_text(out, "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
                            "<meta http-equiv=Content-Security-Policy content=\"" POLICY "\">\n"
                            "<meta name=viewport content=\"width=device-width\">\n<title>");
    html_text(out, report->status.name, 200);
    buffer_printf(out, ": job %" PRId64 "</title>\n<style>\n%s\n</style>\n<body>", report->status.id,
                  report_style);
    print_header(report, out);
    print_verdict(&report->status, out);
    graph_print(report, out);
    timeline_print(report, out);
    use_print(report, out);
    failures_print(report->failures, report, out);
    buffer_append_text(out,
                       "<footer class=note>Made by muster " PACKAGE_VERSION "</footer>\n</body></html>\n");
}
