#include "runtime/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/signals.h"
#include "runtime/base/system.h"
#include "runtime/keeper/cgroups.h"
#include "runtime/keeper/children.h"
#include "runtime/keeper/terminal.h"
#include "runtime/keeper/watch.h"

struct keeper {
    pid_t child;
    int signals;
    int pipe; /* to the child */
    struct terminal terminal;

    struct scratch scratch;
    int watch;
    struct idset strangers;
};

static void tell(int pipe, int signal)
{
    unsigned char byte = (unsigned char)signal;
    /* A child that has gone is noticed through SIGCHLD. */
    (void)!write(pipe, &byte, 1);
}

static void pass_on(struct keeper *keeper, int signal)
{
    if (signal != SIGTSTP) {
        tell(keeper->pipe, signal);
        return;
    }
    terminal_restore(&keeper->terminal);
    tell(keeper->pipe, SIGSTOP);
    watch_suspend();
    tell(keeper->pipe, SIGCONT);
}

int keeper_next_signal(int fd)
{
    unsigned char signal = 0;
    return read(fd, &signal, 1) == 0 ? KEEPER_GONE : signal;
}

static int await_child(struct keeper *keeper)
{
    for (;;) {
        struct pollfd waits[2] = {{.fd = keeper->signals, .events = POLLIN}};
        poll(waits, COUNT_OF(waits), terminal_prepare(&keeper->terminal, &waits[1]));

        int status;
        if (!waits[0].revents && waits[1].revents)
            terminal_copy(&keeper->terminal);
        int signal = waits[0].revents ? watch_next(keeper->signals) : 0;
        if (signal && signal != SIGCHLD)
            pass_on(keeper, signal);
        else if (signal && waitpid(keeper->child, &status, WNOHANG) == keeper->child)
            return status;
    }
}

static int keep(struct keeper *keeper)
{
    int status = await_child(keeper);
    terminal_restore(&keeper->terminal);
    children_kill(keeper->watch, &keeper->strangers);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    cgroups_remove(scratch_label(&keeper->scratch));
    say("Muster's own process on %s was killed by %s, so its tasks there were ended", host_name(),
        signal_name(WTERMSIG(status)).text);
    return 128 + WTERMSIG(status);
}

static int fork_and_keep(struct keeper *keeper, int (*main)(void *, const struct keeper_ward *),
                         void *context, enum typing typing)
{

    int ends[2];
    int input = typing && isatty(STDIN_FILENO) ? terminal_open(&keeper->terminal, typing == TYPING_KEYS)
                                               : STDIN_FILENO;

    if (input < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 || (keeper->child = fork()) < 0) {
        say("cannot start: %s", strerror(errno));
        return EXIT_MUSTER;
    }
    keeper->pipe = ends[1];
    if (keeper->child > 0)
        return keep(keeper);
    if (input != STDIN_FILENO) {
        dup2(input, STDIN_FILENO);
        close(input);
        close(keeper->terminal.pipe);
    }
    close(keeper->watch);
    close(keeper->signals);
    close(keeper->pipe);
    setsid();
    return main(context, &(struct keeper_ward){.signals = ends[0], .scratch = &keeper->scratch});
}

int keeper_run(int (*main)(void *context, const struct keeper_ward *ward), void *context, enum typing typing)
{
    struct error error;
    struct keeper keeper = {.terminal.pipe = -1, .watch = children_watch(&error)};
    if (keeper.watch < 0 || (keeper.signals = watch_signals(&error)) < 0) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    /* A shell may leave children of its own to the program that it becomes, as with "> >(tee log)". */
    children_list(keeper.watch, &keeper.strangers);
    scratch_name(&keeper.scratch);
    int status = fork_and_keep(&keeper, main, context, typing);
    scratch_remove(&keeper.scratch);
    idset_clear(&keeper.strangers);
    return status;
}
