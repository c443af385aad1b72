#include "runtime/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/signals.h"
#include "runtime/keeper/children.h"
#include "runtime/keeper/terminal.h"

struct keeper {
    pid_t child;
    int signals;
    int pipe; /* to the child */
    struct terminal terminal;

    struct scratch scratch;
    int watch;
    struct idset strangers;
};

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Signals are blocked, not handled, so that a task inherits the dispositions that Muster did. */
static void block_signals(sigset_t *taken)
{
    static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                    SIGUSR2, SIGALRM, SIGTSTP, SIGWINCH};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(taken);
    sigaddset(taken, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(taken, passed_on[i]);
    sigset_t blocked = *taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGTTIN);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static void tell(int pipe, int signal)
{
    unsigned char byte = (unsigned char)signal;
    /* A child that has gone is noticed through SIGCHLD. */
    (void)!write(pipe, &byte, 1);
}

/* Stops as the shell expects. Where the kernel refuses, as in an orphaned process group, the tasks go on too.
 */
static void suspend(struct keeper *keeper)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    terminal_restore(&keeper->terminal);
    tell(keeper->pipe, SIGSTOP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    tell(keeper->pipe, SIGCONT);
}

static void pass_on(struct keeper *keeper, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    /* A script's background job ignores SIGINT to be safe from Ctrl-C, but "kill -INT" means what it says. */
    if (is_ignored(signal) && (signal != SIGINT || info->ssi_code != SI_USER))
        return;
    if (signal == SIGTSTP)
        suspend(keeper);
    else
        tell(keeper->pipe, signal);
}

static int await_child(struct keeper *keeper)
{
    for (;;) {
        struct pollfd waits[2] = {{.fd = keeper->signals, .events = POLLIN}};
        poll(waits, COUNT_OF(waits), terminal_prepare(&keeper->terminal, &waits[1]));
        struct signalfd_siginfo info;
        int status;
        if (!waits[0].revents && waits[1].revents)
            terminal_copy(&keeper->terminal);
        if (!waits[0].revents || read(keeper->signals, &info, sizeof info) != sizeof info)
            continue;
        if (info.ssi_signo != SIGCHLD)
            pass_on(keeper, &info);
        else if (waitpid(keeper->child, &status, WNOHANG) == keeper->child)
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
    say("Muster's own process was killed by %s, so its tasks were ended", signal_name(WTERMSIG(status)).text);
    return 128 + WTERMSIG(status);
}

static int fork_and_keep(struct keeper *keeper, int (*main)(void *, const struct keeper_ward *),
                         void *context, enum typing typing)
{
    sigset_t taken;
    block_signals(&taken);
    int ends[2];
    int input = typing && isatty(STDIN_FILENO) ? terminal_open(&keeper->terminal, typing == TYPING_KEYS)
                                               : STDIN_FILENO;
    keeper->signals = signalfd(-1, &taken, SFD_CLOEXEC);
    if (input < 0 || keeper->signals < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ||
        (keeper->child = fork()) < 0) {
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
    if (keeper.watch < 0) {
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
