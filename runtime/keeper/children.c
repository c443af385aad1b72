#include "runtime/keeper/children.h"

#include "runtime/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHUNK 4096

int children_watch(struct error *error)
{
    static const char path[] = "/proc/thread-self/children";
    int watch = prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (watch < 0)
        return error_set(error, "cannot keep track of processes through %s: %s", path, strerror(errno));
    return watch;
}

void children_list(int watch, struct idset *pids)
{
    struct buffer text = {0};
    ssize_t count;
    /* The kernel fills a page if it can, so a much shorter read is the last. */
    do {
        count = pread(watch, buffer_reserve(&text, CHUNK), CHUNK, (off_t)text.length);
        buffer_commit(&text, count > 0 ? (size_t)count : 0);
    } while (count > CHUNK / 2);
    char *cursor = text.data;
    for (long pid; (pid = strtol(cursor, &cursor, 10)) > 0;)
        idset_add(pids, pid);
    buffer_clear(&text);
}

/* Returns whether there was anything to kill. The victims' children are ours afterwards. */
static bool kill_generation(int watch, const struct idset *spared)
{
    struct idset pids = {0};
    struct idset killed = {0};
    children_list(watch, &pids);
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;) {
        if (spared && idset_contains(spared, pid))
            continue;
        if (getpgid((pid_t)pid) == pid)
            killpg((pid_t)pid, SIGKILL);
        if (kill((pid_t)pid, SIGKILL) == 0)
            idset_add(&killed, pid);
    }
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&killed, pid)) != IDSET_NONE;)
        waitpid((pid_t)pid, NULL, 0);
    bool any = !idset_is_empty(&killed);
    idset_clear(&pids);
    idset_clear(&killed);
    return any;
}

void children_kill(int watch, const struct idset *spared)
{
    while (kill_generation(watch, spared))
        continue;
}

/* Returns whether any that is not spared lives on. */
static bool reap_ended(int watch, const struct idset *spared)
{
    struct idset pids = {0};
    children_list(watch, &pids);
    if (spared)
        idset_subtract(&pids, spared);
    bool had_any = !idset_is_empty(&pids);
    bool has_reaped = false;
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;)
        has_reaped |= waitpid((pid_t)pid, NULL, WNOHANG) != 0;
    idset_clear(&pids);
    /* One that has ended may have left orphans. */
    return has_reaped ? reap_ended(watch, spared) : had_any;
}

void children_finish(int watch, const struct idset *spared, int64_t patience_ms)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int64_t deadline = now_ms() + patience_ms;
    for (int64_t left_ms; reap_ended(watch, spared) && (left_ms = deadline - now_ms()) > 0;)
        sigtimedwait(&set, NULL, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000});
    children_kill(watch, spared);
}
