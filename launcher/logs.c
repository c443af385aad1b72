#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/console.h"
#include "launcher/target.h"
#include "runtime/store/folder.h"

#define FOLLOW_MS 100

struct logs {
    bool follow;
    int attempt;

    struct job_status status;
    struct logs_request request;
    struct console *console;
    bool is_raw;
    bool has_shown;
};

static void on_written(void *context)
{
    (void)context;
}

/* An earlier run may have had indices that the step no longer has. */
static bool has_dropped(const struct step_status *step, int64_t index)
{
    bool is_numbered = false;
    for (int state = 0; state < STATE_COUNT; state++) {
        if (idset_contains(&step->indices[state], index))
            return false;
        is_numbered |= !idset_is_empty(&step->indices[state]);
    }
    return is_numbered;
}

static void show_piece(struct logs *logs, struct message *piece)
{
    if (piece->step < 0 || (size_t)piece->step >= logs->status.step_count)
        return;
    const struct step_status *step = &logs->status.steps[piece->step];
    if (has_dropped(step, piece->index))
        return;
    char *label = logs->is_raw ? NULL : console_label(step->name, step->indexed, step->tasks, piece);
    logs->has_shown = true;
    console_output(logs->console, piece, label);
    free(label);
}

static int await_console(struct session *session, const struct logs *logs, struct error *error)
{
    while (console_backlog(logs->console) > 0)
        event_base_loop(session->base, EVLOOP_ONCE);
    int failure = console_failure(logs->console);
    return failure ? error_set(error, "cannot write the output: %s", strerror(failure)) : 0;
}

/* Returns 1 if another page follows. The console writes one page while the next is fetched. */
static int show_page(struct session *session, struct logs *logs, int64_t job, struct error *error)
{
    struct message request = {.type = MESSAGE_LOGS, .job = job};
    struct wire wire = wire_writer(&request.tail);
    logs_request_transfer(&wire, &logs->request);
    struct answer answer = {0};
    int result =
        session_ask(session, &request, &answer, error) < 0 ? -1 : await_console(session, logs, error);
    for (size_t i = 0; result == 0 && i < answer.output_count; i++)
        show_piece(logs, &answer.output[i]);
    if (result == 0) {
        idset_clear(&logs->request.indices);
        wire = message_reader(&answer.last);
        logs_request_transfer(&wire, &logs->request);
        result = answer.last.code != 0;
    }
    answer_clear(&answer);
    buffer_clear(&request.tail);
    return result;
}

/* Returns 1 if more may be written. The state is taken first, so that nothing follows a final one. */
static int show_so_far(struct session *session, struct target *target, struct logs *logs, struct error *error)
{
    job_status_clear(&logs->status);
    if (session_status(session, MESSAGE_STATUS, target->job, &logs->status, error) < 0 ||
        target_narrow(target, &logs->status, error) < 0)
        return -1;
    const struct step_status *step = target->step == EVERY_STEP ? NULL : &logs->status.steps[target->step];
    logs->request.step = target->step;
    const struct step_status *only = step ? step : logs->status.step_count == 1 ? logs->status.steps : NULL;
    logs->is_raw =
        only && only->tasks == 1 && (idset_count(&target->indices) == 1 || step_status_count(only) == 1);
    int result;
    while ((result = show_page(session, logs, target->job, error)) > 0)
        continue;
    if (logs->follow)
        session_tell_of_orphan(session, target->job);
    return result < 0 ? -1 : session->is_orphaned || !state_is_final(step ? step->state : logs->status.state);
}

/* A script gets one index's streams byte for byte, so there an empty one goes without remark. */
static void explain_silence(const struct session *session, const struct target *target,
                            const struct logs *logs)
{
    char *folder = state_job_folder(session->state, target->job);
    char *program = state_direct_name(folder);
    if (program)
        console_say(logs->console,
                    "job %" PRId64 " is a direct launch of %s, whose output is not stored: redirect that of "
                    "\"muster exec\", or add --output-filename",
                    target->job, program);
    else if (logs->attempt)
        console_say(logs->console, "no output is stored for attempt %d", logs->attempt);
    else if (!logs->is_raw || target->step == EVERY_STEP || isatty(STDERR_FILENO))
        console_say(
            logs->console,
            "no output is stored for that: it has not run, has written nothing, or has \"stdout\" and "
            "\"stderr\" files; see \"muster status %" PRId64 "\"",
            target->job);
    free(program);
    free(folder);
}

static int show(struct session *session, struct target *target, void *context, struct error *error)
{
    struct logs *logs = context;
    logs->console = console_create(session->base, on_written, NULL, error);
    if (!logs->console)
        return -1;
    logs->request.attempt = logs->attempt ? logs->attempt : logs->follow ? EVERY_ATTEMPT : LATEST_ATTEMPT;
    logs->request.as_written = logs->follow;
    idset_copy(&logs->request.indices, &target->indices);
    int result;
    while ((result = show_so_far(session, target, logs, error)) > 0 && logs->follow)
        usleep(FOLLOW_MS * 1000);
    if (!logs->is_raw)
        console_close_lines(logs->console);
    if (result >= 0 && !logs->has_shown)
        explain_silence(session, target, logs);
    struct error unwritten;
    if (await_console(session, logs, result < 0 ? &unwritten : error) < 0)
        result = -1;
    console_destroy(logs->console);
    job_status_clear(&logs->status);
    idset_clear(&logs->request.indices);
    return result < 0 ? -1 : 0;
}

int command_logs(char **arguments)
{
    static const struct option_spec options[] = {
        {"-f, --follow", NULL, "Go on until the target ends, with every attempt, in the order of writing",
         option_flag, offsetof(struct logs, follow)},
        {"--attempt", "N", "Show this attempt (default: each index's latest)", option_count,
         offsetof(struct logs, attempt)},
        {0}};
    const char *state = NULL;
    const char *target;
    struct logs logs = {0};
    const struct command_line line = {
        "muster logs", "[OPTIONS] JOB[/STEP[/INDICES]]",
        "Prints stored output, to stdout and stderr as it was written.\nOne index with one task comes back "
        "byte for byte; otherwise lines are labelled.",
        "last/solve/13 --attempt 1",
        (struct option_group[]){{"Options", options, &logs}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 1, 1);
    return parsed == PARSE_GO_ON ? target_run(state, target, show, &logs) : options_exit_status(parsed);
}
