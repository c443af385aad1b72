#include "launcher/usage.h"

#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/table.h"
#include "launcher/usage_walk.h"

struct printing {
    const struct usage_form *form;
    struct usage_report report;
};

static void add_account(void *context, const struct account *account)
{
    struct printing *printing = context;
    struct usage_report *report = &printing->report;
    step_usage_add(&report->steps[account->step], account);
    printing->form->add(report, account);
    report->count++;
}

static int show(struct session *session, struct target *target, void *context, struct error *error)
{
    struct printing *printing = context;
    struct usage_report *report = &printing->report;
    bool failed = session_status(session, MESSAGE_STATUS, target->job, &report->status, error) < 0 ||
                  target_narrow(target, &report->status, error) < 0;
    report->steps = xcalloc(report->status.step_count, sizeof *report->steps);
    failed = failed || usage_walk(session, target, &report->status, add_account, printing, error) < 0;
    if (!failed)
        printing->form->finish(report);
    table_clear(&report->cells);
    free(report->steps);
    job_status_clear(&report->status);
    return failed ? -1 : 0;
}

int command_usage(char **arguments)
{
    static const struct option_spec csv_option_table[] = {
        {"--csv", NULL, "Print a line of CSV for each attempt", option_flag, 0}, {0}};
    const char *state = NULL;
    const char *target;
    bool as_json = false;
    bool as_csv = false;
    const struct command_line line = {
        "muster usage", "[OPTIONS] JOB[/STEP[/INDICES]]",
        "Shows what each attempt has used beside what it reserved, and suggests each step's memory.",
        "last/solve --csv",
        (struct option_group[]){{"Options", json_option_table, &as_json},
                                {NULL, csv_option_table, &as_csv},
                                {NULL, state_option_table, &state},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 1, 1);
    if (parsed == PARSE_GO_ON && as_json && as_csv)
        parsed = options_refuse(&line, "give only one of --json and --csv");
    struct printing printing = {.form = as_json ? &usage_as_json : as_csv ? &usage_as_csv : &usage_as_table};
    return parsed == PARSE_GO_ON ? target_run(state, target, show, &printing) : options_exit_status(parsed);
}
