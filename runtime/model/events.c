/* What each event does, and a world's membership. */
#include "runtime/model/model.h"

#include "runtime/model/attempt.h"
#include "runtime/model/failure.h"
#include "runtime/model/followers.h"
#include "runtime/model/needs.h"
#include "runtime/model/nodes.h"
#include "runtime/model/step.h"
#include "runtime/model/stop.h"

/* The members of the first world, or those that were spawned on one node. */
struct roll {
    struct member *members;
    int count;
    int first_number;
};

static int layout_size(const struct attempt *attempt)
{
    return attempt->step->spec->is_batch ? (int)attempt->part_count : attempt->step->tasks;
}

/* The one that has the task which this part's node calls `number`, if any does. */
static struct roll roll_of(const struct part *part, int number)
{
    const struct attempt *attempt = part->attempt;
    if (number < layout_size(attempt))
        return (struct roll){attempt->members, attempt->step->tasks, 0};
    return (struct roll){part->spawned, (int)part->spawned_count, layout_size(attempt)};
}

/* A rank that has gone is missed if it never finalized, or if the others have joined once more than it did.
 */
static void miss_if_awaited(struct model *model, struct attempt *attempt, const struct member *member,
                            int number)
{
    if ((attempt->step->tasks > 1 || attempt->has_spawned) && member->exited &&
        (member->inside || member->joins < member->joins_awaited))
        attempt_fail(model, &attempt->parts[member->part],
                     &(struct fault){.cause = CAUSE_LEFT, .rank = number, .code = member->inside});
}

static void on_joined(struct model *model, struct attempt *attempt, struct roll roll, struct member *member)
{
    member->inside = true;
    if (++member->joins <= member->joins_awaited)
        return;
    for (int i = member->world; i < roll.count && roll.members[i].world == member->world; i++) {
        roll.members[i].joins_awaited = member->joins;
        miss_if_awaited(model, attempt, &roll.members[i], roll.first_number + i);
    }
}

/* The spawner waits until every one of them has joined. */
static void on_spawned(struct part *part, int tasks)
{
    int first = (int)part->spawned_count;
    if (tasks < 1 || tasks > MOST_TASKS - layout_size(part->attempt) - first)
        return;
    for (int i = 0; i < tasks; i++)
        *ARRAY_PUSH(part->spawned, part->spawned_count) = (struct member){.world = first, .joins_awaited = 1};
    part->live_tasks += tasks;
    part->attempt->live_tasks += tasks;
    part->attempt->has_spawned = true;
}

static void on_task_ended(struct model *model, struct part *part, struct member *member,
                          const struct fault *fault)
{
    struct attempt *attempt = part->attempt;
    if (member->exited || part->live_tasks == 0)
        return;
    member->exited = true;
    member->part = (int)(part - attempt->parts);
    part->live_tasks--;
    attempt->live_tasks--;
    const struct step *step = attempt->step;
    bool succeeded = fault->cause == CAUSE_EXIT &&
                     (fault->code == 0 || idset_contains(&step->spec->success_codes, fault->code));
    if (!succeeded)
        attempt_fail(model, part, fault);
    miss_if_awaited(model, attempt, member, fault->rank);
    if (step->spec->service && !step->is_ready && attempt->live_tasks == 0)
        attempt_fail(model, part, &(struct fault){.cause = CAUSE_UNREADY, .rank = fault->rank});
    attempt_review_batch(model, attempt);
}

static void on_ready(struct model *model, struct attempt *attempt, int port)
{
    struct step *step = attempt->step;
    const struct node *home = attempt->parts->grant.node;
    if (!step->spec->service || attempt->kill_signal)
        return;
    step->was_ready = true;
    step->port = port;
    step->home_id = home->id;
    free(step->address);
    step->address = home->facts.address ? xstrdup(home->facts.address) : NULL;
    needs_set_ready(model, step, true);
}

static void on_tick(struct model *model, int64_t now_ms)
{
    model->now_ms = now_ms;
    if (model->expiry_ms && model->expiry_ms <= now_ms) {
        model->expiry_ms = 0;
        nodes_reassess(model, false);
    }
    for (struct step *step = model->delayed; step && step->due_ms <= now_ms; step = step->delayed_next)
        step_touch(model, step);
}

static void apply_to_member(struct model *model, struct part *part, const struct model_event *event)
{
    int number = event->fault.rank;
    struct roll roll = roll_of(part, number);
    if (number < 0 || number - roll.first_number >= roll.count)
        return;
    struct member *member = &roll.members[number - roll.first_number];
    if (event->kind == EVENT_TASK_ENDED)
        on_task_ended(model, part, member, &event->fault);
    else if (event->kind == EVENT_JOINED)
        on_joined(model, part->attempt, roll, member);
    else
        member->inside = false;
}

static void on_part_ended(struct model *model, struct part *part, const struct model_event *event)
{
    struct step *step = part->attempt->step;
    step->quick_run = event->was_quick ? step->quick_run + 1 : 0;
    if (model->followers && model->followers->serial == event->follower && model->followers->step == step &&
        !part->lost_prev)
        follower_take_over(model, part);
    else
        part_end(model, part);
}

static void apply_to_attempt(struct model *model, const struct model_event *event)
{
    struct attempt *attempt = model_attempt(model, event->serial);
    int position = attempt ? attempt_part(attempt, event->node) : -1;
    if (position < 0 || attempt->parts[position].ended)
        return;
    struct part *part = &attempt->parts[position];
    if (event->kind == EVENT_ATTEMPT_ENDED)
        on_part_ended(model, part, event);
    else if (event->node->state == NODE_LOST)
        return;
    else if (event->kind == EVENT_FAULT)
        attempt_fail(model, part, &event->fault);
    else if (event->kind == EVENT_MEASURED)
        part_measure(part, event->bytes);
    else if (event->kind == EVENT_SPAWNED)
        on_spawned(part, event->tasks);
    else if (event->kind == EVENT_READY)
        on_ready(model, attempt, event->port);
    else
        apply_to_member(model, part, event);
}

static void apply_to_job(struct model *model, const struct model_event *event)
{
    struct job *job = model_job(model, event->job);
    if (job && event->kind == EVENT_STOP_JOB)
        stop_for_signal(model, job, event->signal);
    else if (job)
        stop_for_cancel(model, job, event->step, event->indices);
}

void model_apply(struct model *model, const struct model_event *event)
{
    if (event->kind == EVENT_TICK)
        on_tick(model, event->now_ms);
    else if (event->kind == EVENT_STOP_JOB || event->kind == EVENT_CANCEL)
        apply_to_job(model, event);
    else if (!event->node)
        return;
    else if (event->kind == EVENT_RETURNED)
        followers_drop(model, event->serial);
    else if (event->kind == EVENT_NODE_LOST)
        nodes_lose(model, event->node);
    else if (event->kind == EVENT_NODE_CLEARED)
        nodes_clear(model, event->node);
    else if (event->kind == EVENT_NODE_DRAIN)
        nodes_drain(model, event->node);
    else
        apply_to_attempt(model, event);
    model_settle(model);
}
