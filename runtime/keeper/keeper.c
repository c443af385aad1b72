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

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Signals are blocked, not handled, so that a task inherits the dispositions that Muster did. */
static void block_signals(sigset_t *taken)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(taken);
    sigaddset(taken, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(taken, passed_on[i]);
    sigset_t blocked = *taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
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
static void suspend(int pipe)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    tell(pipe, SIGSTOP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    tell(pipe, SIGCONT);
}

static void pass_on(int pipe, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    /* A script's background job ignores SIGINT to be safe from Ctrl-C, but "kill -INT" means what it says. */
    if (is_ignored(signal) && (signal != SIGINT || info->ssi_code != SI_USER))
        return;
    if (signal == SIGTSTP)
        suspend(pipe);
    else
        tell(pipe, signal);
}

static int await_child(pid_t child, int signals, int pipe)
{
    for (;;) {
        struct signalfd_siginfo info;
        int status;
        if (read(signals, &info, sizeof info) != sizeof info)
            continue;
        if (info.ssi_signo != SIGCHLD)
            pass_on(pipe, &info);
        else if (waitpid(child, &status, WNOHANG) == child)
            return status;
    }
}

static int fail_to_start(void)
{
    say("cannot start: %s", strerror(errno));
    return EXIT_MUSTER;
}

static int fork_and_keep(int (*main)(void *, const struct keeper_ward *), void *context,
                         const struct scratch *scratch, int watch, const struct idset *strangers)
{
    sigset_t taken;
    block_signals(&taken);
    int ends[2];
    int signals = signalfd(-1, &taken, SFD_CLOEXEC);
    pid_t child = signals < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ? -1 : fork();
    if (child < 0)
        return fail_to_start();
    if (child == 0) {
        close(watch);
        close(signals);
        close(ends[1]);
        setsid();
        return main(context, &(struct keeper_ward){.signals = ends[0], .scratch = scratch});
    }
    int status = await_child(child, signals, ends[1]);
    children_kill(watch, strangers);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    say("Muster's own process was killed by %s, so its tasks were ended", signal_name(WTERMSIG(status)).text);
    return 128 + WTERMSIG(status);
}

int keeper_run(int (*main)(void *context, const struct keeper_ward *ward), void *context)
{
    struct error error;
    int watch = children_watch(&error);
    if (watch < 0) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    /* A shell may leave children of its own to the program that it becomes, as with "> >(tee log)". */
    struct idset strangers = {0};
    children_list(watch, &strangers);
    struct scratch scratch;
    scratch_name(&scratch);
    int status = fork_and_keep(main, context, &scratch, watch, &strangers);
    scratch_remove(&scratch);
    idset_clear(&strangers);
    return status;
}
