#include "runtime/model/attempt.h"

#include <signal.h>
#include <utlist.h>

#include "runtime/model/needs.h"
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
    struct retry next = step_take_startable(model, step);
    attempt->position = next.position;
    attempt->index = numbering_index(&step->numbering, attempt->position);
    attempt->number = next.last_number + 1;
    attempt->earlier_tries = next.tries;
    attempt->members = xcalloc((size_t)step->tasks, sizeof *attempt->members);
    attempt->member_count = step->tasks;
    attempt->outcome = STATE_DONE;
    grant_take(&attempt->grant, order->node, &step->wanted, order->overtakes);
    claims_take(step->claims, step->claim_count, order->overtakes, 1);
    HASH_ADD(hh, model->attempts, serial, sizeof attempt->serial, attempt);
    DL_APPEND(step->attempts, attempt);
    step_move(step, attempt->position, STATE_WAITING, STATE_RUNNING);
    /* Its turn is over, so it joins the queue again at the back. */
    LIST_KEEP(model->queue, step, prev, next, false);
    step_touch(model, step);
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
    if (is_first || signal == SIGKILL) {
        attempt->kill_signal = signal;
        LIST_KEEP(model->to_kill, attempt, kill_prev, kill_next, true);
    }
    /* Work that has succeeded, and is only being tidied up, stays a success. */
    bool stops = attempt->outcome == STATE_WAITING || (is_first && attempt_live_tasks(attempt) > 0);
    if (stops && attempt->outcome != STATE_FAILED)
        attempt->outcome = outcome;
    return stops;
}

void attempt_kill_sent(struct model *model, struct attempt *attempt)
{
    LIST_KEEP(model->to_kill, attempt, kill_prev, kill_next, false);
}

void attempt_destroy(struct model *model, struct attempt *attempt)
{
    attempt_kill_sent(model, attempt);
    grant_release(&attempt->grant);
    claims_take(attempt->step->claims, attempt->step->claim_count, attempt->grant.overtook, -1);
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
    if (attempt->outcome == STATE_WAITING)
        step_add_retry(step, (struct retry){attempt->position, attempt->number, attempt->earlier_tries + 1,
                                            model->now_ms + step->spec->retry_delay_ms});
    else
        needs_index_ended(model, step, attempt->index);
    attempt_destroy(model, attempt);
    step_touch(model, step);
}
