/* A job's status and its closing words. */
#include "runtime/model/model.h"

#include <signal.h>

#include "runtime/base/signals.h"
#include "runtime/model/step.h"
#include "runtime/model/why.h"

enum state job_state(const struct job *job)
{
    bool has_begun = false;
    for (enum state state = STATE_RUNNING; state < STATE_COUNT; state++)
        has_begun |= job->progress.indices[state] > 0;
    if (job->open_steps > 0)
        return has_begun ? STATE_RUNNING : STATE_WAITING;
    if (job->stop_signal)
        return job->stop_signal == SIGINT ? STATE_CANCELLED : STATE_INTERRUPTED;
    if (job->failed_target)
        return STATE_FAILED;
    return job->was_cancelled ? STATE_CANCELLED : STATE_DONE;
}

static void give_verdict(const struct job *job, struct strings *verdict)
{
    if (job->was_cancelled)
        strings_printf(verdict, "%s%s was cancelled", job->stop_signal == SIGINT ? "" : "part of ",
                       job->spec.name);
    if (job->stop_signal && job->stop_signal != SIGPIPE &&
        !(job->was_cancelled && job->stop_signal == SIGINT))
        strings_printf(verdict, "%s was %s by %s", job->spec.name, state_name(job_state(job)),
                       signal_name(job->stop_signal).text);
    strings_extend(verdict, job->verdict.items);
}

void step_report(const struct step *step, struct step_status *status)
{
    status->name = xstrdup(step->spec->name);
    status->state = step_state(step);
    status->indexed = step->spec->indexed;
    status->tasks = step->tasks;
    for (int state = 0; state < STATE_COUNT; state++)
        numbering_select(&step->numbering, &step->positions[state], &status->indices[state]);
}

void job_report(const struct model *model, const struct job *job, struct job_status *status)
{
    status->id = job->id;
    status->name = xstrdup(job->spec.name);
    status->state = job_state(job);
    status->exit_code = job->exit_code;
    status->failed_target = job->failed_target ? xstrdup(job->failed_target) : NULL;
    give_verdict(job, &status->verdict);
    status->step_count = job->spec.step_count;
    status->steps = xcalloc(status->step_count, sizeof *status->steps);
    for (size_t i = 0; i < status->step_count; i++) {
        step_report(&job->steps[i], &status->steps[i]);
        status->steps[i].why = step_why(model, &job->steps[i]);
    }
}
