#include <inttypes.h>
#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/summary.h"
#include "launcher/table.h"
#include "launcher/target.h"
#include "runtime/store/folder.h"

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

static json_t *step_json(const struct step_status *step)
{
    json_t *indices = json_object();
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (!idset_is_empty(&step->indices[state]))
            json_object_set_new(indices, state_name(state), json_idset(&step->indices[state]));
    return json_pack("{so ss so so*}", "name", json_text(step->name), "state", state_name(step->state),
                     "indices", indices, "why", step->why ? json_text(step->why) : NULL);
}

static json_t *job_json(const struct job_status *status, const struct target *target)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < status->step_count; i++)
        if (is_shown(target, i))
            json_array_append_new(steps, step_json(&status->steps[i]));
    json_t *messages = json_array();
    for (size_t i = 0; i < status->verdict.count; i++)
        json_array_append_new(messages, json_text(status->verdict.items[i]));
    return json_pack("{sI so ss so so so}", "id", (json_int_t)status->id, "name", json_text(status->name),
                     "state", state_name(status->state), "exit_code",
                     state_is_final(status->state) ? json_integer(status->exit_code) : json_null(), "steps",
                     steps, "messages", messages);
}

static void add_job_row(const struct job_status *status, struct strings *cells)
{
    if (cells->count == 0)
        strings_extend(cells, (char *[]){"JOB", "NAME", "STATE", "EXIT", "INDICES", NULL});
    strings_printf(cells, "%" PRId64, status->id);
    strings_add(cells, status->name);
    strings_add(cells, state_name(status->state));
    strings_adopt(cells, state_is_final(status->state) ? xasprintf("%d", status->exit_code) : xstrdup("-"));
    strings_adopt(cells, status->step_count || !status->verdict.count ? summary_counts(status)
                                                                      : xstrdup(status->verdict.items[0]));
}

static void print_steps(const struct job_status *status, const struct target *target)
{
    struct strings cells = {0};
    strings_extend(&cells, (char *[]){"STEP", "STATE", "INDICES", NULL});
    for (size_t i = 0; i < status->step_count; i++) {
        const struct step_status *step = &status->steps[i];
        if (!is_shown(target, i))
            continue;
        struct buffer detail = {0};
        if (step->indexed)
            summary_step(step, &detail);
        if (step->why)
            buffer_printf(&detail, "%s%s", detail.length ? "; " : "", step->why);
        strings_add(&cells, step->name);
        strings_add(&cells, state_name(step->state));
        strings_adopt(&cells, detail.length ? buffer_take(&detail) : xstrdup("-"));
    }
    printf("job %" PRId64 " (%s): %s", status->id, status->name, state_name(status->state));
    if (state_is_final(status->state))
        printf(", exit status %d", status->exit_code);
    putchar('\n');
    if (status->step_count > 0)
        table_print(&cells, 3);
    for (size_t i = 0; i < status->verdict.count; i++)
        puts(status->verdict.items[i]);
    strings_clear(&cells);
}

static int show_one(struct session *session, struct target *target, bool as_json, struct error *error)
{
    struct job_status status = {0};
    bool failed = fetch(session, target->job, &status, error) < 0 ||
                  (status.step_count > 0 && target_narrow(target, &status, error) < 0);
    if (!failed && as_json)
        json_print(json_pack("{s[o]}", "jobs", job_json(&status, target)));
    else if (!failed)
        print_steps(&status, target);
    job_status_clear(&status);
    return failed ? -1 : 0;
}

/* One store that cannot be read does not hide the others. */
static int show_all(struct session *session, const struct target *target, bool as_json, struct error *error)
{
    struct idset jobs = {0};
    struct strings cells = {0};
    json_t *list = json_array();
    int result = 0;
    state_list_jobs(session->state, &jobs);
    for (int64_t job = IDSET_NONE; (job = idset_next(&jobs, job)) != IDSET_NONE;) {
        struct job_status status = {0};
        if (fetch(session, job, &status, error) < 0) {
            say("%s", error->text);
            result = EXIT_MUSTER;
        } else if (as_json) {
            json_array_append_new(list, job_json(&status, target));
        } else {
            add_job_row(&status, &cells);
        }
        job_status_clear(&status);
    }
    if (as_json)
        json_print(json_pack("{sO}", "jobs", list));
    else if (idset_is_empty(&jobs))
        say("there are no jobs in %s", session->state);
    table_print(&cells, 5);
    json_decref(list);
    strings_clear(&cells);
    idset_clear(&jobs);
    return result;
}

static int show(struct session *session, struct target *target, void *as_json, struct error *error)
{
    return target->job ? show_one(session, target, *(bool *)as_json, error)
                       : show_all(session, target, *(bool *)as_json, error);
}

int command_status(char **arguments)
{
    const char *state = NULL;
    const char *target = NULL;
    bool as_json = false;
    const struct command_line line = {
        "muster status", "[OPTIONS] [JOB[/STEP[/INDICES]]]",
        "Lists the jobs, or shows one job's steps and why those that wait do.", "last/solve",
        (struct option_group[]){
            {"Options", json_option_table, &as_json}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 0, 1);
    return parsed == PARSE_GO_ON ? target_run(state, target, show, &as_json) : options_exit_status(parsed);
}
