#include <inttypes.h>

#include "launcher/commands.h"
#include "launcher/target.h"
#include "runtime/base/signals.h"
#include "runtime/base/system.h"

static int set_signal(void *field, char *const *values, struct error *error)
{
    return signal_parse(values[0], field, error);
}

static int send_request(struct session *session, struct target *target, int signal, struct error *error)
{
    struct message request = {.type = MESSAGE_CANCEL,
                              .serial = random_number(),
                              .job = target->job,
                              .step = target->step,
                              .code = signal};
    struct wire wire = wire_writer(&request.tail);
    wire_idset(&wire, &target->indices);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    answer_clear(&answer);
    buffer_clear(&request.tail);
    return result;
}

static int cancel(struct session *session, struct target *target, void *signal, struct error *error)
{
    struct job_status status = {0};
    int result = session_status(session, MESSAGE_STATUS, target->job, &status, error) < 0
                     ? -1
                     : target_narrow(target, &status, error);
    if (result == 0) {
        const struct step_status *step = target->step == EVERY_STEP ? NULL : &status.steps[target->step];
        enum state state = step ? step->state : status.state;
        if (session->is_orphaned)
            result = error_set(error, "the job's instance was killed: run \"muster start\", then cancel it");
        else if (state_is_final(state))
            say("nothing to cancel: that has already ended, and its state is \"%s\"", state_name(state));
        else if (step && !idset_is_empty(&target->indices) && step_status_count(step) == 0)
            result =
                error_set(error, "step \"%s\" has not read its list yet, so only all of it can be cancelled",
                          step->name);
        else
            result = send_request(session, target, *(int *)signal, error);
    }
    job_status_clear(&status);
    return result;
}

int command_cancel(char **arguments)
{
    static const struct option_spec options[] = {
        {"--signal", "SIGNAL", "Only send this signal, by name or number, to the running tasks", set_signal,
         0},
        {0}};
    const char *state = NULL;
    const char *target;
    int signal = 0;
    const struct command_line line = {
        "muster cancel", "[OPTIONS] JOB[/STEP[/INDICES]]",
        "Ends a job, a step or some indices. For a whole job, returns once it has ended.", "7/solve/10-14",
        (struct option_group[]){{"Options", options, &signal}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 1, 1);
    return parsed == PARSE_GO_ON ? target_run(state, target, cancel, &signal) : options_exit_status(parsed);
}
