#include "runtime/keeper/watch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool interrupt_was_typed;

int watch_signals(struct error *error)
{
    static const int taken[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGWINCH};
    signal(SIGCHLD, SIG_DFL);
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&set, taken[i]);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return error_set(error, "cannot watch for signals: %s", strerror(errno));
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigaddset(&set, SIGTTIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

int watch_next(int fd)
{
    struct signalfd_siginfo info;
    struct sigaction action;
    if (read(fd, &info, sizeof info) != sizeof info)
        return 0;
    int signal = (int)info.ssi_signo;
    interrupt_was_typed |= signal == SIGINT && info.ssi_code == SI_KERNEL;
    bool is_ignored = sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    /* A script's background job ignores SIGINT to be safe from Ctrl-C, but "kill -INT" means what it says. */
    return is_ignored && (signal != SIGINT || info.ssi_code != SI_USER) ? 0 : signal;
}

int watch_termination(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool is_stop_signal(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

static void take_default_action(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

void watch_suspend(void)
{
    take_default_action(SIGTSTP);
}

void watch_pass_on_interrupt(int status)
{
    /* The leader of a session has no shell above it to tell. */
    if (interrupt_was_typed && status == 128 + SIGINT && getsid(0) != getpid())
        take_default_action(SIGINT);
}
