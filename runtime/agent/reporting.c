/* What the controller is told of an attempt's tasks and its world, and when. */
#include "runtime/agent/internal.h"

#include <signal.h>
#include <sys/param.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"

/* The longest that a task's end is held back. */
#define DOUBT_MS 250

void attempt_report(struct local_attempt *attempt, struct message *message)
{
    bool is_success =
        message->type == MESSAGE_TASK_ENDED && message->value == CAUSE_EXIT && message->code == 0;
    /* What the controller makes of it may be that no more should start. */
    if (!is_success && message->type != MESSAGE_ATTEMPT_ENDED) {
        attempt->is_eventful = true;
        reserve_return(attempt->agent->reserve, 0);
    }
    message->serial = attempt->serial;
    link_send(attempt->agent->link, message);
}

void attempt_report_fault(struct local_attempt *attempt, enum message_type type, const struct fault *fault)
{
    struct message message = {.type = type, .rank = fault->rank, .value = fault->cause, .code = fault->code};
    buffer_append_text(&message.tail, fault->detail ? fault->detail : "");
    attempt_report(attempt, &message);
}

void attempt_break(struct local_attempt *attempt, const char *why)
{
    attempt_report_fault(attempt, MESSAGE_FAULT, &(struct fault){CAUSE_BROKEN, NO_RANK, 0, why});
}

void attempt_task_ended(struct local_attempt *attempt, const struct fault *fault)
{
    /* A task that exits may have said why first. One that was killed comes before what others say of it. */
    if (fault->cause == CAUSE_EXIT)
        world_poll(attempt->facts.world);
    attempt->tasks[fault->rank].alive = false;
    attempt->live_tasks--;
    resizing_withdraw_task(attempt, fault->rank);
    attempt_report_fault(attempt, MESSAGE_TASK_ENDED, fault);
    offspring_task_ended(attempt, fault->rank);
}

static void on_doubt_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    for (size_t i = 0; i < attempt->doubted_count; i++)
        attempt_task_ended(attempt, &attempt->doubted[i]);
    attempt->doubted_count = 0;
    attempt_review(attempt);
}

/* When an allocation ends, all its processes get SIGTERM, and a task may die of it, or save its work and exit
 * 0, before Muster has had its own. That is an interruption, so an end waits a moment for such news: the
 * whole moment if it looks like one, and otherwise a hundredth of the task's time, which costs short tasks
 * nothing. */
static int64_t doubt_ms(const struct local_attempt *attempt, const struct fault *fault)
{
    sigset_t pending;
    if (attempt->facts.job->direct || attempt->signal)
        return 0;
    if (fault_exit_status(fault) == 128 + SIGTERM ||
        (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM)))
        return DOUBT_MS;
    return MIN((now_ms() - attempt->started_ms) / 100, DOUBT_MS);
}

void attempt_task_reaped(struct local_attempt *attempt, const struct fault *fault)
{
    if (fault->cause == CAUSE_SIGNAL && fault->code == attempt->signal)
        idset_add(&attempt->felled, attempt->tasks[fault->rank].pid);
    int64_t delay_ms = doubt_ms(attempt, fault);
    if (fault->detail || (delay_ms == 0 && attempt->doubted_count == 0)) {
        attempt_task_ended(attempt, fault);
        return;
    }
    attempt->tasks[fault->rank].alive = false;

    *ARRAY_PUSH(attempt->doubted, attempt->doubted_count) = *fault;
    if (!attempt->doubt)
        attempt->doubt = must(evtimer_new(attempt->agent->base, on_doubt_over, attempt));
    if (attempt->doubted_count == 1)
        timer_set(attempt->doubt, delay_ms);
}

static void on_joined(void *context, int rank)
{
    resizing_withdraw_task(context, rank);
    attempt_report(context, &(struct message){.type = MESSAGE_JOINED, .rank = rank});
}

static void on_finalized(void *context, int rank)
{
    resizing_withdraw_task(context, rank);
    attempt_report(context, &(struct message){.type = MESSAGE_FINALIZED, .rank = rank});
}

static void on_aborted(void *context, int rank, int code)
{
    struct local_attempt *attempt = context;
    /* The abort may be the consequence of another rank's end that is being held back. */
    for (size_t i = 0; i < attempt->doubted_count; i++)
        if (attempt->doubted[i].rank != rank)
            attempt_report_fault(attempt, MESSAGE_TASK_ENDED, &attempt->doubted[i]);
    attempt_report_fault(attempt, MESSAGE_FAULT,
                         &(struct fault){.cause = CAUSE_ABORT, .rank = rank, .code = code});
}

static void on_broken(void *context, const char *why)
{
    struct local_attempt *attempt = context;
    if (!attempt->deserted)
        attempt_break(attempt, why);
}

static void on_send(void *context, int node, const char *data, size_t length)
{
    company_send(context, node, TOPIC_WIREUP, data, length);
}

const struct world_handler attempt_world_handler = {
    .start_server = task_start_server,
    .spawn = offspring_spawn,
    .joined = on_joined,
    .finalized = on_finalized,
    .aborted = on_aborted,
    .resize = resizing_ask_by_pmix,
    .fence = company_fence,
    .send = on_send,
    .broken = on_broken,
};
