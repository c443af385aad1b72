#include <inttypes.h>
#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/summary.h"
#include "launcher/table.h"
#include "launcher/target.h"
#include "launcher/watch.h"
#include "runtime/base/units.h"
#include "runtime/store/folder.h"

#define JSON_START "{\"jobs\": ["
#define JSON_END "]}"

/* A job that runs on another machine is known only by that. */
static int fetch(struct session *session, int64_t job, struct job_status *status, struct error *error)
{
    if (session_status(session, MESSAGE_STATUS, job, status, error) == 0)
        return 0;
    job_status_clear(status);
    if (session->owner.state != OWNER_ELSEWHERE)
        return -1;
    *status = (struct job_status){.id = job, .name = xstrdup(""), .state = STATE_RUNNING};
    strings_add(&status->verdict, error->text);
    return 0;
}

static bool is_shown(const struct target *target, size_t step)
{
    return target->step == EVERY_STEP || (size_t)target->step == step;
}

static void put_step_json(const struct step_status *step)
{
    json_put_text("{\"name\": ", step->name);
    json_put_text(", \"state\": ", state_name(step->state));
    fputs(", \"indices\": {", stdout);
    size_t count = 0;
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (idset_is_empty(&step->indices[state]))
            continue;
        json_put_text(count++ ? ", " : "", state_name(state));
        json_put_idset(": ", &step->indices[state]);
    }
    putchar('}');
    if (step->why)
        json_put_text(", \"why\": ", step->why);
    putchar('}');
}

static void put_job_json(const char *before, const struct job_status *status, const struct target *target)
{
    printf("%s{\"id\": %" PRId64, before, status->id);
    json_put_text(", \"name\": ", status->name);
    json_put_text(", \"state\": ", state_name(status->state));
    printf(", \"exit_code\": %s, \"steps\": [",
           state_is_final(status->state) ? number_format(status->exit_code).text : "null");
    for (size_t i = 0, count = 0; i < status->step_count; i++) {
        if (!is_shown(target, i))
            continue;
        fputs(count++ ? ", " : "", stdout);
        put_step_json(&status->steps[i]);
    }
    fputs("], \"messages\": [", stdout);
    for (size_t i = 0; i < status->verdict.count; i++)
        json_put_text(i ? ", " : "", status->verdict.items[i]);
    fputs("]}", stdout);
}

static void add_job_row(const struct job_status *status, struct table *cells)
{
    if (cells->count == 0)
        table_extend(cells, (char *[]){"JOB", "NAME", "STATE", "EXIT", "INDICES", NULL});
    table_printf(cells, "%" PRId64, status->id);
    table_add(cells, status->name);
    table_add(cells, state_name(status->state));
    table_adopt(cells, state_is_final(status->state) ? xasprintf("%d", status->exit_code) : xstrdup("-"));
    table_adopt(cells, status->step_count || !status->verdict.count ? summary_counts(status)
                                                                    : xstrdup(status->verdict.items[0]));
}

static void print_steps(const struct job_status *status, const struct target *target)
{
    struct table cells = {0};
    table_extend(&cells, (char *[]){"STEP", "STATE", "INDICES", NULL});
    for (size_t i = 0; i < status->step_count; i++) {
        const struct step_status *step = &status->steps[i];
        if (!is_shown(target, i))
            continue;
        struct buffer detail = {0};
        if (step->indexed)
            summary_step(step, &detail);
        if (step->why)
            buffer_printf(&detail, "%s%s", detail.length ? "; " : "", step->why);
        table_add(&cells, step->name);
        table_add(&cells, state_name(step->state));
        table_adopt(&cells, detail.length ? buffer_take(&detail) : xstrdup("-"));
    }
    bool has_ended = state_is_final(status->state);
    print_line("job %" PRId64 " (%s): %s%s%s", status->id, status->name, state_name(status->state),
               has_ended ? ", exit status " : "", has_ended ? number_format(status->exit_code).text : "");
    if (status->step_count > 0)
        table_print(&cells, 3);
    for (size_t i = 0; i < status->verdict.count; i++)
        print_line("%s", status->verdict.items[i]);
    table_clear(&cells);
}

static int show_one(struct session *session, struct target *target, bool as_json, struct error *error)
{
    struct job_status status = {0};
    bool failed = fetch(session, target->job, &status, error) < 0 ||
                  (status.step_count > 0 && target_narrow(target, &status, error) < 0);
    if (!failed && as_json) {
        put_job_json(JSON_START, &status, target);
        puts(JSON_END);
    } else if (!failed) {
        print_steps(&status, target);
    }
    job_status_clear(&status);
    return failed ? -1 : 0;
}

/* One store that cannot be read does not hide the others. */
static int show_all(struct session *session, const struct target *target, bool as_json, struct error *error)
{
    struct idset jobs = {0};
    struct table cells = {0};
    size_t shown = 0;
    int result = 0;
    state_list_jobs(session->state, &jobs);
    for (int64_t job = IDSET_NONE; (job = idset_next(&jobs, job)) != IDSET_NONE;) {
        struct job_status status = {0};
        if (fetch(session, job, &status, error) < 0) {
            say("%s", error->text);
            result = EXIT_MUSTER;
        } else if (as_json) {
            put_job_json(shown++ ? ", " : JSON_START, &status, target);
        } else {
            add_job_row(&status, &cells);
        }
        job_status_clear(&status);
    }
    if (as_json)
        puts(shown ? JSON_END : JSON_START JSON_END);
    else if (idset_is_empty(&jobs))
        say("there are no jobs in %s", session->state);
    table_print(&cells, 5);
    table_clear(&cells);
    idset_clear(&jobs);
    return result;
}

struct status_options {
    bool watches;
    bool as_json;
};

static const struct option_spec watch_option_table[] = {
    {"--watch", NULL, "Keep it live, with rates, nodes and failures, until the target ends", option_flag, 0},
    {0}};

static int show(struct session *session, struct target *target, void *context, struct error *error)
{
    const struct status_options *options = context;
    if (options->watches)
        return watch_run(session, target, options->as_json, error);
    return target->job ? show_one(session, target, options->as_json, error)
                       : show_all(session, target, options->as_json, error);
}

int command_status(char **arguments)
{
    const char *state = NULL;
    const char *target = NULL;
    struct status_options options = {0};
    const struct command_line line = {
        "muster status", "[OPTIONS] [JOB[/STEP[/INDICES]]]",
        "Lists the jobs, or shows one job's steps and why those that wait do.", "last/solve",
        (struct option_group[]){{"Options", watch_option_table, &options.watches},
                                {NULL, json_option_table, &options.as_json},
                                {NULL, state_option_table, &state},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 0, 1);
    return parsed == PARSE_GO_ON ? target_run(state, target, show, &options) : options_exit_status(parsed);
}
