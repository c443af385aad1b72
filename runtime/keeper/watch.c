#include "runtime/keeper/watch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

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
    bool is_ignored = sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    /* A script's background job ignores SIGINT to be safe from Ctrl-C, but "kill -INT" means what it says. */
    return is_ignored && (signal != SIGINT || info.ssi_code != SI_USER) ? 0 : signal;
}

void watch_suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}
