#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/summary.h"
#include "launcher/target.h"

static int await_job(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)context;
    if (target->step_name)
        return error_set(error, "\"wait\" takes a whole job, with no step");
    struct job_status status = {0};
    int result;
    /* A job on another machine cannot be asked, but its store can once it has ended. */
    while ((result = session_status(session, MESSAGE_WAIT, target->job, &status, error)) < 0
               ? session->owner.state == OWNER_ELSEWHERE
               : session->is_orphaned) {
        session_tell_of_orphan(session, target->job);
        job_status_clear(&status);
        sleep(1);
    }
    if (result == 0 && status.exit_code != 0) {
        struct strings lines = {0};
        summary_lines(&status, -1, session->hint, &lines);
        for (size_t i = 0; i < lines.count; i++)
            say("%s", lines.items[i]);
        strings_clear(&lines);
        result = status.exit_code;
    }
    job_status_clear(&status);
    return result;
}

int command_wait(char **arguments)
{
    const char *state = NULL;
    const char *job;
    const struct command_line line = {
        "muster wait", "[OPTIONS] JOB", "Waits for a job to end, and exits as \"muster run\" would have.",
        "last", (struct option_group[]){{"Options", state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &job, 1, 1);
    return parsed == PARSE_GO_ON ? target_run(state, job, await_job, NULL) : options_exit_status(parsed);
}
