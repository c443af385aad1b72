#include "runtime/keeper/children.h"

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

void children_await(int watch, const struct idset *spared)
{
    struct idset pids = {0};
    children_list(watch, &pids);
    idset_subtract(&pids, spared);
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;)
        waitpid((pid_t)pid, NULL, 0);
    idset_clear(&pids);
}
