#include "launcher/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/link/protocol.h"

/* In a session of its own, so that a terminal's signals reach it only as this command's requests. */
static int spawn_daemon(pid_t *pid, char *const *argv, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int daemon_start(struct daemon *daemon, struct event_base *base, char *role, char *argument,
                 struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, "cannot make a socket for musterd: %s", strerror(errno));
    char *program = sibling_program("musterd");
    signal(SIGCHLD, SIG_DFL);
    int failure = spawn_daemon(&daemon->pid, (char *[]){program, role, argument, NULL}, ends[1]);
    close(ends[1]);
    if (failure) {
        error_format(error, "cannot start %s: %s", program, strerror(failure));
        close(ends[0]);
    } else {
        daemon->link = link_open(base, ends[0]);
        send_hello(daemon->link);
    }
    free(program);
    return failure ? -1 : 0;
}

int daemon_finish(struct daemon *daemon)
{
    int status = 0;
    if (!daemon->link)
        return 0;
    link_destroy(daemon->link);
    daemon->link = NULL;
    if (daemon->pid > 0)
        waitpid(daemon->pid, &status, 0);
    daemon->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
