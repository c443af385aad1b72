#include "runtime/keeper/leftovers.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"

#define ENVIRONMENT_LIMIT (16 << 20)
#define MOST_ROUNDS 1000
#define ROUND_US 2000

bool process_has_entries(int pid, const struct strings *entries)
{
    char *path = xasprintf("/proc/%d/environ", pid);
    struct buffer environment = {0};
    struct error ignored;
    buffer_read_file(&environment, path, ENVIRONMENT_LIMIT, &ignored);
    size_t found = 0;
    for (size_t at = 0; at < environment.length; at += strlen(environment.data + at) + 1)
        found += strings_contain(entries, environment.data + at);
    buffer_clear(&environment);
    free(path);
    return found >= entries->count;
}

/* Returns whether it found any. */
static bool kill_round(const struct strings *entries, struct idset *killed)
{
    struct idset pids = {0};
    list_numbered("/proc", "", &pids);
    bool found = false;
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;) {
        if (process_has_entries((int)pid, entries) && kill((pid_t)pid, SIGKILL) == 0) {
            idset_add(killed, pid);
            found = true;
        }
    }
    idset_clear(&pids);
    return found;
}

int leftovers_kill(const struct strings *entries)
{
    struct idset killed = {0};
    bool is_one_itself = process_has_entries(getpid(), entries);
    for (int round = 0; !is_one_itself && round < MOST_ROUNDS && kill_round(entries, &killed); round++)
        usleep(ROUND_US);
    int count = (int)idset_count(&killed);
    idset_clear(&killed);
    return count;
}
