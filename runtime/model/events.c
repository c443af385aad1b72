/* What each event does: faults, failure actions, and a world's membership. */
#include "runtime/model/model.h"

#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#include "runtime/model/attempt.h"
#include "runtime/model/step.h"

/* Counts what it stops in `stopped`. The caller settles the step. */
static void stop_step(struct model *model, struct step *step, int signal, enum state outcome,
                      uint64_t *stopped)
{
    stopped[STATE_WAITING] += step_drop_waiting(step, outcome);
    struct attempt *attempt;
    DL_FOREACH (step->attempts, attempt)
        stopped[STATE_RUNNING] += attempt_stop(model, attempt, signal, outcome);
}

/* Every step is stopped before any is settled, so that none is skipped for another's sake. */
static void stop_job(struct model *model, struct job *job, int signal, enum state outcome, uint64_t *stopped)
{
    for (size_t i = 0; i < job->spec.step_count; i++)
        stop_step(model, &job->steps[i], signal, outcome, stopped);
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_settle(model, &job->steps[i]);
}

static char *describe(const struct attempt *attempt, const struct fault *fault)
{
    const struct step *step = attempt->step;
    struct buffer text = {0};
    if (step->spec->indexed)
        buffer_printf(&text, "%s/%" PRId64 " failed: ", step->spec->name, attempt->index);
    else
        buffer_printf(&text, "%s failed: ", step->spec->name);
    if (fault->rank >= step->tasks)
        buffer_append_text(&text, "spawned ");
    fault_describe(fault, attempt->grant.node->host, &text);
    return buffer_take(&text);
}

static void take_action(struct model *model, struct attempt *attempt, const struct fault *fault,
                        struct failure *failure)
{
    struct step *step = attempt->step;
    enum failure_action action = step->spec->on_failure;
    if (action != ACTION_IGNORE || fault_ends_world(fault)) {
        failure->stopped_tasks = attempt_live_tasks(attempt);
        if (fault->cause == CAUSE_ABORT && failure->stopped_tasks > 0)
            failure->stopped_tasks--;
        attempt_stop(model, attempt, SIGTERM, STATE_FAILED);
    }
    if (action == ACTION_KILL_STEP) {
        stop_step(model, step, SIGTERM, STATE_CANCELLED, failure->stopped);
        step_settle(model, step);
    } else if (action == ACTION_KILL_JOB) {
        stop_job(model, step->job, SIGTERM, STATE_CANCELLED, failure->stopped);
    }
}

static void fail(struct model *model, struct attempt *attempt, const struct fault *fault)
{
    if (attempt->kill_signal)
        return;
    struct job *job = attempt->step->job;
    struct failure failure = {.step = attempt->step};
    attempt->outcome = STATE_FAILED;
    if (!attempt->failure)
        attempt->failure = describe(attempt, fault);
    take_action(model, attempt, fault, &failure);
    if (job->exit_code == 0) {
        job->exit_code = fault_exit_status(fault);
        job->failure = failure;
        job->failure.text = xstrdup(attempt->failure);
    }
}

/* A rank that has gone is missed if it never finalized, or if the others have joined once more than it did.
 */
static void miss_if_awaited(struct model *model, struct attempt *attempt, int rank)
{
    const struct member *member = &attempt->members[rank];
    if (attempt->member_count > 1 && member->exited &&
        (member->inside || member->joins < member->joins_awaited))
        fail(model, attempt, &(struct fault){.cause = CAUSE_LEFT, .rank = rank, .code = member->inside});
}

static void on_joined(struct model *model, struct attempt *attempt, struct member *member)
{
    member->inside = true;
    if (++member->joins <= member->joins_awaited)
        return;
    const struct member *members = attempt->members;
    for (int rank = member->world; rank < attempt->member_count && members[rank].world == member->world;
         rank++) {
        attempt->members[rank].joins_awaited = member->joins;
        miss_if_awaited(model, attempt, rank);
    }
}

/* The spawner waits until every one of them has joined. */
static void on_spawned(struct attempt *attempt, int tasks)
{
    int first = attempt->member_count;
    if (tasks < 1 || tasks > MOST_TASKS - first)
        return;
    attempt->member_count += tasks;
    attempt->members =
        xreallocarray(attempt->members, (size_t)attempt->member_count, sizeof *attempt->members);
    for (int rank = first; rank < attempt->member_count; rank++)
        attempt->members[rank] = (struct member){.world = first, .joins_awaited = 1};
}

static void on_task_ended(struct model *model, struct attempt *attempt, const struct fault *fault)
{
    attempt->members[fault->rank].exited = true;
    if (fault_exit_status(fault) != 0)
        fail(model, attempt, fault);
    miss_if_awaited(model, attempt, fault->rank);
}

static void on_stop_job(struct model *model, struct job *job, int signal)
{
    if (job->open_steps == 0)
        return;
    if (!job->stop_signal)
        job->stop_signal = signal;
    if (job->exit_code == 0)
        job->exit_code = 128 + signal;
    /* A direct launch stands in for its program, so that gets the signal itself, unless it is a lost
     * reader's. */
    bool passed_on = signal == SIGKILL || (job->spec.direct && signal != SIGPIPE);
    uint64_t stopped[STATE_COUNT] = {0};
    stop_job(model, job, passed_on ? signal : SIGTERM, signal == SIGINT ? STATE_CANCELLED : STATE_INTERRUPTED,
             stopped);
}

static void apply_to_attempt(struct model *model, struct attempt *attempt, const struct model_event *event)
{
    int rank = event->fault.rank;
    if (event->kind == EVENT_ATTEMPT_ENDED)
        attempt_end(model, attempt);
    else if (event->kind == EVENT_FAULT)
        fail(model, attempt, &event->fault);
    else if (event->kind == EVENT_SPAWNED)
        on_spawned(attempt, event->tasks);
    else if (rank < 0 || rank >= attempt->member_count)
        return;
    else if (event->kind == EVENT_TASK_ENDED)
        on_task_ended(model, attempt, &event->fault);
    else if (event->kind == EVENT_JOINED)
        on_joined(model, attempt, &attempt->members[rank]);
    else
        attempt->members[rank].inside = false;
}

void model_apply(struct model *model, const struct model_event *event)
{
    if (event->kind == EVENT_STOP_JOB) {
        struct job *job = model_job(model, event->job);
        if (job)
            on_stop_job(model, job, event->signal);
        return;
    }
    struct attempt *attempt = model_attempt(model, event->serial);
    if (attempt)
        apply_to_attempt(model, attempt, event);
}
