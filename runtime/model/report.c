/* A job's status and its closing words. */
#include "runtime/model/model.h"

#include <inttypes.h>
#include <signal.h>

#include "runtime/base/signals.h"
#include "runtime/model/step.h"

static enum state job_state(const struct job *job)
{
    const uint64_t *counts = job->progress.indices;
    if (job->open_steps > 0)
        return counts[STATE_RUNNING] || counts[STATE_DONE] || counts[STATE_FAILED] ? STATE_RUNNING
                                                                                   : STATE_WAITING;
    if (job->stop_signal)
        return job->stop_signal == SIGINT ? STATE_CANCELLED : STATE_INTERRUPTED;
    return job->exit_code ? STATE_FAILED : STATE_DONE;
}

static char *describe_action(const struct failure *failure)
{
    const struct step_spec *spec = failure->step->spec;
    uint64_t running = failure->stopped[STATE_RUNNING];
    uint64_t waiting = failure->stopped[STATE_WAITING];
    struct buffer text = {0};
    buffer_printf(&text, "%s (%s) ", failure_action_name(spec->on_failure), spec->on_failure_origin);
    if (running || waiting)
        buffer_printf(&text, "stopped %" PRIu64 " running and %" PRIu64 " waiting indices", running, waiting);
    else if (spec->on_failure == ACTION_IGNORE && failure->stopped_tasks)
        buffer_append_text(&text, "stopped nothing, but that world could not go on");
    else if (failure->stopped_tasks)
        buffer_printf(&text, "stopped %d running task%s", failure->stopped_tasks,
                      failure->stopped_tasks == 1 ? "" : "s");
    else
        buffer_append_text(&text, "stopped nothing else");
    return buffer_take(&text);
}

static void give_verdict(const struct job *job, struct strings *verdict)
{
    if (job->stop_signal && job->stop_signal != SIGPIPE)
        strings_printf(verdict, "%s was %s by %s", job->spec.name, state_name(job_state(job)),
                       signal_name(job->stop_signal).text);
    if (job->failure.text) {
        strings_add(verdict, job->failure.text);
        strings_adopt(verdict, describe_action(&job->failure));
    }
}

void job_report(const struct job *job, struct job_status *status)
{
    status->id = job->id;
    status->name = xstrdup(job->spec.name);
    status->state = job_state(job);
    status->exit_code = job->exit_code;
    if (job->open_steps == 0)
        give_verdict(job, &status->verdict);
    status->step_count = job->spec.step_count;
    status->steps = xcalloc(status->step_count, sizeof *status->steps);
    for (size_t i = 0; i < status->step_count; i++) {
        const struct step *step = &job->steps[i];
        struct step_status *told = &status->steps[i];
        told->name = xstrdup(step->spec->name);
        told->state = step_state(step);
        told->indexed = step->spec->indexed;
        for (int state = 0; state < STATE_COUNT; state++)
            numbering_select(&step->numbering, &step->positions[state], &told->indices[state]);
    }
}
