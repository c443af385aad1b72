#include "runtime/model/attempt.h"

#include <signal.h>
#include <utlist.h>

#include "runtime/model/step.h"

struct attempt *model_attempt(const struct model *model, int64_t serial)
{
    struct attempt *attempt;
    HASH_FIND(hh, model->attempts, &serial, sizeof serial, attempt);
    return attempt;
}

struct attempt *attempt_start(struct model *model, const struct order *order)
{
    struct step *step = order->step;
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    attempt->serial = ++model->last_serial;
    attempt->step = step;
    attempt->position = idset_next(&step->positions[STATE_WAITING], IDSET_NONE);
    attempt->index = numbering_index(&step->numbering, attempt->position);
    attempt->number = 1;
    attempt->members = xcalloc((size_t)step->tasks, sizeof *attempt->members);
    attempt->member_count = step->tasks;
    attempt->outcome = STATE_DONE;
    grant_take(&attempt->grant, order->node, &step->wanted, order->overtakes);
    HASH_ADD(hh, model->attempts, serial, sizeof attempt->serial, attempt);
    DL_APPEND(step->attempts, attempt);
    step_move(step, attempt->position, STATE_WAITING, STATE_RUNNING);
    step_requeue(model, step);
    step_settle(model, step);
    return attempt;
}

int attempt_live_tasks(const struct attempt *attempt)
{
    int count = 0;
    for (int rank = 0; rank < attempt->member_count; rank++)
        count += !attempt->members[rank].exited;
    return count;
}

bool attempt_stop(struct model *model, struct attempt *attempt, int signal, enum state outcome)
{
    bool is_first = attempt->kill_signal == 0;
    if (!is_first && signal != SIGKILL)
        return false;
    attempt->kill_signal = signal;
    if (!attempt->kill_unsent)
        DL_APPEND2(model->to_kill, attempt, kill_prev, kill_next);
    attempt->kill_unsent = true;
    /* Work that has succeeded, and is only being tidied up, stays a success. */
    if (!is_first || attempt_live_tasks(attempt) == 0)
        return false;
    if (attempt->outcome == STATE_DONE)
        attempt->outcome = outcome;
    return true;
}

void attempt_kill_sent(struct model *model, struct attempt *attempt)
{
    if (attempt->kill_unsent)
        DL_DELETE2(model->to_kill, attempt, kill_prev, kill_next);
    attempt->kill_unsent = false;
}

void attempt_destroy(struct model *model, struct attempt *attempt)
{
    attempt_kill_sent(model, attempt);
    grant_release(&attempt->grant);
    HASH_DEL(model->attempts, attempt);
    DL_DELETE(attempt->step->attempts, attempt);
    free(attempt->members);
    free(attempt->failure);
    free(attempt);
}

void attempt_end(struct model *model, struct attempt *attempt)
{
    struct step *step = attempt->step;
    step_move(step, attempt->position, STATE_RUNNING, attempt->outcome);
    attempt_destroy(model, attempt);
    step_settle(model, step);
}
