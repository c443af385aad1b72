#include "runtime/providers/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/strlist.h"

#define LONGEST_PROC_FILE (4 << 20)
#define MOST_ANCESTORS 256

int command_spawn(char *const *argv, char *const *env, const int *stdio, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(pid, argv[0], &actions, &attributes, argv, env);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

pid_t piped_spawn(char *const *argv, char *const *env, struct command_pipes *pipes, struct error *error)
{
    int theirs[3];
    int made = 0;
    for (int ends[2]; made < 3 && pipe2(ends, O_CLOEXEC) == 0; made++) {
        theirs[made] = ends[made != STDIN_FILENO];
        pipes->fds[made] = ends[made == STDIN_FILENO];
        fcntl(pipes->fds[made], F_SETFL, O_NONBLOCK);
    }
    pid_t pid = -1;
    int failure = made < 3 ? errno : command_spawn(argv, env, theirs, &pid);
    for (int fd = 0; fd < made; fd++) {
        close(theirs[fd]);
        if (failure)
            close(pipes->fds[fd]);
    }
    return failure ? error_set(error, "cannot run %s: %s", argv[0], strerror(failure)) : pid;
}

/* To free; empty if it cannot be read. */
static char *read_proc(long pid, const char *name)
{
    char *path = xasprintf("/proc/%ld/%s", pid, name);
    struct buffer text = {0};
    buffer_read_file(&text, path, LONGEST_PROC_FILE, &(struct error){0});
    free(path);
    return buffer_take(&text);
}

static long parent_of(long pid)
{
    char *status = read_proc(pid, "status");
    const char *line = strstr(status, "\nPPid:");
    long parent = line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
    free(status);
    return parent;
}

size_t ancestor_nearest(const char *const *prefixes)
{
    size_t position;
    long pid = getppid();
    int depth = 0;
    do {
        char *program = read_proc(pid, "cmdline");
        for (position = 0; prefixes[position] && !starts_with(basename(program), prefixes[position]);)
            position++;
        free(program);
    } while (!prefixes[position] && ++depth < MOST_ANCESTORS && (pid = parent_of(pid)) > 0);
    return position;
}
