/* Knows each of the agent's children, and hears when one ends. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/keeper/children.h"
#include "runtime/keeper/leftovers.h"

static struct child *find_child(const struct agent *agent, pid_t pid)
{
    struct child *child;
    HASH_FIND(hh, agent->children, &pid, sizeof pid, child);
    return child;
}

void reaper_add(struct local_attempt *attempt, pid_t pid, enum child_role role, int rank)
{
    struct child *child = xcalloc(1, sizeof *child);
    *child = (struct child){.pid = pid, .role = role, .rank = rank, .attempt = attempt};
    HASH_ADD(hh, attempt->agent->children, pid, sizeof child->pid, child);
    DL_APPEND(attempt->children, child);
    if (role == CHILD_SERVER || role == CHILD_PROBE)
        meter_ignore(attempt->agent->meter, pid);
    else if (role == CHILD_STRAY && attempt->tally)
        tally_adopt(attempt->tally, pid);
}

static void forget(struct agent *agent, struct child *child)
{
    HASH_DEL(agent->children, child);
    DL_DELETE(child->attempt->children, child);
    free(child);
}

static bool carries_mark(pid_t pid, const char *world)
{
    struct strings mark = {0};
    env_add(&mark, MARK_VARIABLE, world);
    bool found = process_has_entries(pid, &mark);
    strings_clear(&mark);
    return found;
}

/* One that has left its process group and dropped its environment is claimed by the last attempt to end. */
static bool belongs_to(const struct local_attempt *attempt, pid_t pid)
{
    if (HASH_COUNT(attempt->agent->attempts) == 1)
        return true;
    pid_t group = getpgid(pid);
    for (size_t rank = 0; rank < attempt->unstarted; rank++)
        if (attempt->tasks[rank].pid == group)
            return true;
    return carries_mark(pid, attempt->facts.order.world);
}

void reaper_claim_strays(struct local_attempt *attempt)
{
    struct idset pids = {0};
    children_list(attempt->agent->watch, &pids);
    /* One that has become another user's cannot be ended, so nothing waits for it. */
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;) {
        if (find_child(attempt->agent, (pid_t)pid))
            continue;
        if (belongs_to(attempt, (pid_t)pid) && kill((pid_t)pid, 0) == 0)
            reaper_add(attempt, (pid_t)pid, CHILD_STRAY, NO_RANK);
        else
            attempt->saw_strangers = true;
    }
    idset_clear(&pids);
}

static void on_child_ended(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct agent *agent = context;
    struct signalfd_siginfo info = {0};
    (void)!read(fd, &info, sizeof info);
    for (struct ending ending; meter_reap(agent->meter, (pid_t)info.ssi_pid, &ending);) {
        int status = ending.status;
        struct child *child = find_child(agent, ending.pid);
        if (!child)
            continue;
        struct local_attempt *attempt = child->attempt;
        struct fault fault = {.rank = child->rank, .cause = WIFEXITED(status) ? CAUSE_EXIT : CAUSE_SIGNAL};
        fault.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
        enum child_role role = child->role;
        struct error detail;
        task_explain_end(agent, ending.pid, &fault, &detail);
        accounting_explain_end(&ending, &fault);
        forget(agent, child);
        if (role == CHILD_TASK)
            attempt_task_reaped(attempt, &fault);
        else if (role == CHILD_PROBE)
            service_probe_ended(attempt, status == 0);
        attempt_review(attempt);
    }
}

int reaper_start(struct agent *agent, struct error *error)
{
    agent->watch = children_watch(error);
    if (agent->watch < 0)
        return -1;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return error_set(error, "cannot watch for tasks that end: %s", strerror(errno));
    agent->child_ended = loop_watch(agent->base, fd, on_child_ended, agent);
    return 0;
}

void reaper_stop(struct agent *agent)
{
    if (agent->watch >= 0) {
        children_kill(agent->watch, NULL);
        close(agent->watch);
    }
    struct child *child = agent->children;
    HASH_CLEAR(hh, agent->children);
    while (child) {
        struct child *next = child->hh.next;
        child->attempt->children = NULL;
        free(child);
        child = next;
    }
    event_close(agent->child_ended);
}
