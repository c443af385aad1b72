#include "launcher/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/units.h"

#define MOST_STEP_LINES 20
#define SET_WIDTH 40

static const enum state shown_order[] = {STATE_DONE,        STATE_RUNNING, STATE_FAILED, STATE_CANCELLED,
                                         STATE_INTERRUPTED, STATE_SKIPPED, STATE_WAITING};

static void append_counts(const struct progress *progress, const struct idset *sets, struct buffer *out)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(shown_order); i++) {
        enum state state = shown_order[i];
        if (progress->indices[state] == 0)
            continue;
        buffer_printf(out, "%s%" PRIu64 " %s", separator, progress->indices[state], state_name(state));
        separator = ", ";
        if (sets && state != STATE_DONE) {
            char *set = idset_brief(&sets[state], SET_WIDTH);
            buffer_printf(out, " (%s)", set);
            free(set);
        }
    }
}

void summary_states(const struct progress *progress, struct buffer *out)
{
    append_counts(progress, NULL, out);
}

char *summary_progress(int64_t job, const char *name, const struct progress *progress, int64_t elapsed_ms)
{
    struct buffer line = {0};
    buffer_printf(&line, "muster: job %" PRId64 " (%s) [%s] ", job, name,
                  duration_format(elapsed_ms / 1000 * 1000).text);
    append_counts(progress, NULL, &line);
    return buffer_take(&line);
}

void summary_step(const struct step_status *step, struct buffer *out)
{
    struct progress progress = {{0}};
    step_status_tally(step, &progress);
    if (step->indexed && step_status_count(step) > 0)
        append_counts(&progress, step->indices, out);
    else
        buffer_append_text(out, state_name(step->state));
}

/* In a long workflow, only steps that did not succeed get a line. */
static void add_step_lines(const struct job_status *status, struct strings *lines)
{
    const struct step_status *shown[MOST_STEP_LINES];
    size_t count = 0;
    int width = 0;
    for (size_t i = 0; i < status->step_count && count < MOST_STEP_LINES; i++) {
        const struct step_status *step = &status->steps[i];
        if (status->step_count > MOST_STEP_LINES && step->state == STATE_DONE)
            continue;
        shown[count++] = step;
        width = MAX(width, (int)strlen(step->name));
    }
    for (size_t i = 0; i < count; i++) {
        struct buffer line = {0};
        buffer_printf(&line, "  %-*s  ", width, shown[i]->name);
        summary_step(shown[i], &line);
        strings_adopt(lines, buffer_take(&line));
    }
}

char *summary_counts(const struct job_status *status)
{
    struct progress total = {{0}};
    for (const struct step_status *step = status->steps; step < status->steps + status->step_count; step++) {
        step_status_tally(step, &total);
        /* One whose list could not be read has no indices to fail. */
        total.indices[STATE_FAILED] += step->state == STATE_FAILED && step_status_count(step) == 0;
    }
    struct buffer counts = {0};
    append_counts(&total, NULL, &counts);
    return counts.length ? buffer_take(&counts) : xstrdup("no indices");
}

/* Quoted if need be, so that the command can be pasted into a shell. */
static char *state_option(const char *state)
{
    struct buffer option = {0};
    bool is_plain = true;
    for (const char *at = state; *at; at++) {
        is_plain &= isalnum((unsigned char)*at) || strchr("/._-+", *at);
        buffer_append(&option, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    }
    char *text = xasprintf(is_plain ? " --state %s" : " --state '%s'", buffer_text(&option));
    buffer_clear(&option);
    return text;
}

static char *next_steps(const struct job_status *status, const char *state)
{
    char *option = state ? state_option(state) : xstrdup("");
    struct buffer line = {0};
    if (status->failed_target)
        buffer_printf(&line, "output: muster logs%s %" PRId64 "/%s    ", option, status->id,
                      status->failed_target);
    buffer_printf(&line, "run the rest: muster resume%s %" PRId64, option, status->id);
    free(option);
    return buffer_take(&line);
}

void summary_lines(const struct job_status *status, int64_t elapsed_ms, const char *state,
                   struct strings *lines)
{
    char *counts = summary_counts(status);
    strings_printf(lines, "job %" PRId64 " (%s) %s%s%s: %s", status->id, status->name,
                   state_name(status->state), elapsed_ms < 0 ? "" : " after ",
                   elapsed_ms < 0 ? "" : duration_format(elapsed_ms).text, counts);
    free(counts);
    add_step_lines(status, lines);
    strings_extend(lines, status->verdict.items);
    if (status->state != STATE_DONE)
        strings_adopt(lines, next_steps(status, state));
}
