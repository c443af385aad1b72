#include "runtime/providers/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/strlist.h"
#include "runtime/base/system.h"

#define ANSWER_MS 30000
#define LONGEST_ANSWER (4 << 20)
#define LONGEST_PROC_FILE (4 << 20)
#define MOST_ANCESTORS 256

/* Returns an error number, or 0. */
static int spawn_on(char *const *argv, char *const *env, const int *stdio, pid_t *pid)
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
    int failure = made < 3 ? errno : spawn_on(argv, env, theirs, &pid);
    for (int fd = 0; fd < made; fd++) {
        close(theirs[fd]);
        if (failure)
            close(pipes->fds[fd]);
    }
    return failure ? error_set(error, "cannot run %s: %s", argv[0], strerror(failure)) : pid;
}

/* Reads stdout and stderr to their ends. Returns false if that takes too long, or they hold too much. */
static bool collect(const struct command_pipes *pipes, struct buffer *const *texts)
{
    struct pollfd watched[] = {{pipes->fds[STDOUT_FILENO], POLLIN}, {pipes->fds[STDERR_FILENO], POLLIN}};
    int64_t deadline = now_ms() + ANSWER_MS;
    while (watched[0].fd >= 0 || watched[1].fd >= 0) {
        int64_t left = deadline - now_ms();
        if (left <= 0 || texts[0]->length + texts[1]->length > LONGEST_ANSWER)
            return false;
        if (poll(watched, COUNT_OF(watched), (int)left) <= 0)
            continue;
        for (size_t i = 0; i < COUNT_OF(watched); i++) {
            if (!watched[i].revents)
                continue;
            char chunk[4096];
            ssize_t length = read(watched[i].fd, chunk, sizeof chunk);
            if (length > 0)
                buffer_append(texts[i], chunk, (size_t)length);
            else
                watched[i].fd = -1;
        }
    }
    return true;
}

int piped_ask(char *const *argv, struct buffer *answer, struct error *error)
{
    struct command_pipes pipes;
    pid_t pid = piped_spawn(argv, environ, &pipes, error);
    if (pid < 0)
        return -1;
    close(pipes.fds[STDIN_FILENO]);
    struct buffer said = {0};
    bool answered = collect(&pipes, (struct buffer *[]){answer, &said});
    if (!answered)
        kill(-pid, SIGKILL);
    close(pipes.fds[STDOUT_FILENO]);
    close(pipes.fds[STDERR_FILENO]);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    const char *reason = !answered     ? "it gave no answer"
                         : said.length ? buffer_text(&said)
                                       : "it gave no reason";
    if (!answered || status)
        error_format(error, "%s %s failed: %.*s", argv[0], argv[1], (int)strcspn(reason, "\n"), reason);
    buffer_clear(&said);
    return answered && !status ? 0 : -1;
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
