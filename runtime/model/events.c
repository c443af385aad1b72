/* What each event does, and a world's membership. */
#include "runtime/model/model.h"

#include "runtime/model/attempt.h"
#include "runtime/model/failure.h"
#include "runtime/model/needs.h"
#include "runtime/model/step.h"
#include "runtime/model/stop.h"

/* A rank that has gone is missed if it never finalized, or if the others have joined once more than it did.
 */
static void miss_if_awaited(struct model *model, struct attempt *attempt, int rank)
{
    const struct member *member = &attempt->members[rank];
    if (attempt->member_count > 1 && member->exited &&
        (member->inside || member->joins < member->joins_awaited))
        attempt_fail(model, attempt,
                     &(struct fault){.cause = CAUSE_LEFT, .rank = rank, .code = member->inside});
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
    const struct step *step = attempt->step;
    bool succeeded = fault->cause == CAUSE_EXIT &&
                     (fault->code == 0 || idset_contains(&step->spec->success_codes, fault->code));
    if (!succeeded)
        attempt_fail(model, attempt, fault);
    miss_if_awaited(model, attempt, fault->rank);
    if (step->spec->service && !step->is_ready && attempt_live_tasks(attempt) == 0)
        attempt_fail(model, attempt, &(struct fault){.cause = CAUSE_UNREADY, .rank = fault->rank});
}

static void on_ready(struct model *model, struct attempt *attempt, int port)
{
    if (!attempt->step->spec->service || attempt->kill_signal)
        return;
    attempt->step->port = port;
    needs_set_ready(model, attempt->step, true);
}

static void on_tick(struct model *model, int64_t now_ms)
{
    model->now_ms = now_ms;
    for (struct step *step = model->delayed; step; step = step->delayed_next)
        if (step->retries->due_ms <= now_ms)
            step_touch(model, step);
}

static void apply_to_attempt(struct model *model, struct attempt *attempt, const struct model_event *event)
{
    int rank = event->fault.rank;
    if (event->kind == EVENT_ATTEMPT_ENDED)
        attempt_end(model, attempt);
    else if (event->kind == EVENT_FAULT)
        attempt_fail(model, attempt, &event->fault);
    else if (event->kind == EVENT_SPAWNED)
        on_spawned(attempt, event->tasks);
    else if (event->kind == EVENT_READY)
        on_ready(model, attempt, event->port);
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
    struct job *job = model_job(model, event->job);
    struct attempt *attempt = model_attempt(model, event->serial);
    if (event->kind == EVENT_TICK)
        on_tick(model, event->now_ms);
    else if (event->kind == EVENT_STOP_JOB && job)
        stop_for_signal(model, job, event->signal);
    else if (event->kind == EVENT_CANCEL && job)
        stop_for_cancel(model, job, event->step, event->indices);
    else if (attempt)
        apply_to_attempt(model, attempt, event);
    model_settle(model);
}
