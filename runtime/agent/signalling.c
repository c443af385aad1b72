/* Signals to an attempt's processes: its tasks' groups, and the descendants that have left those. */
#include "runtime/agent/internal.h"

#include <signal.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"

/* The longest that a fork is taken to last. */
#define FORK_MS 100

static void signal_group_once(struct local_attempt *attempt, pid_t group)
{
    if (group <= 0 || idset_contains(&attempt->signalled, group))
        return;
    idset_add(&attempt->signalled, group);
    killpg(group, attempt->signal);
    killpg(group, SIGCONT);
}

/* A shell blocks signals while it forks. It then dies of one that its child, not yet born, never gets. */
static void reach_latecomer(struct local_attempt *attempt, pid_t pid, pid_t group)
{
    if (!idset_contains(&attempt->felled, group) || idset_contains(&attempt->signalled, pid))
        return;
    idset_add(&attempt->signalled, pid);
    if (process_age_ms(pid) <= now_ms() - attempt->pressed_ms + FORK_MS)
        kill(pid, attempt->signal);
}

/* A descendant in a group of its own is reached once its parents have gone, and it is a stray. */
static void press(struct local_attempt *attempt)
{
    reaper_claim_strays(attempt);
    const struct child *child;
    DL_FOREACH (attempt->children, child) {
        if (child->role == CHILD_SERVER)
            continue;
        pid_t group = getpgid(child->pid);
        if (group == getpgrp() || attempt->signal == SIGKILL)
            kill(child->pid, attempt->signal);
        if (group != getpgrp())
            signal_group_once(attempt, group);
        reach_latecomer(attempt, child->pid, group);
    }
}

void attempt_press_with(struct local_attempt *attempt, int signal)
{
    attempt->signal = signal;
    attempt->pressed_ms = now_ms();
    service_stop_probing(attempt);
    attempt->unstarted = attempt->task_count;
    idset_clear(&attempt->signalled);
    idset_clear(&attempt->felled);
    press(attempt);
}

void attempt_kill(struct local_attempt *attempt, int signal)
{
    if (attempt->is_over && attempt->is_retired) {
        attempt_free(attempt);
        return;
    }
    if (attempt->is_over || (attempt->signal && signal != SIGKILL))
        return;
    attempt_press_with(attempt, signal);
    timer_set(attempt->next_move, attempt->facts.step->grace_ms);
    attempt_review(attempt);
}

void attempt_retire(struct local_attempt *attempt)
{
    attempt->is_retired = true;
    attempt_kill(attempt, SIGKILL);
}

void attempt_signal(const struct local_attempt *attempt, int signal)
{
    for (size_t rank = 0; rank < attempt->unstarted; rank++)
        if (attempt->tasks[rank].alive)
            killpg(attempt->tasks[rank].pid, signal);
    if (signal == SIGCONT && attempt->unstarted < attempt->task_count)
        timer_set(attempt->next_move, 0);
}

static bool has_child(const struct local_attempt *attempt, enum child_role wanted)
{
    const struct child *child;
    DL_SEARCH_SCALAR(attempt->children, child, role, wanted);
    return child;
}

bool attempt_deal_with_strays(struct local_attempt *attempt)
{
    /* A shell's background jobs ignore the signals that a terminal sends. */
    if (attempt->signal == SIGINT || attempt->signal == SIGQUIT)
        attempt_press_with(attempt, SIGTERM);
    else if (attempt->signal)
        press(attempt);
    else
        reaper_claim_strays(attempt);
    return has_child(attempt, CHILD_STRAY) || has_child(attempt, CHILD_PROBE);
}
