#include "runtime/keeper/restart.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/signals.h"
#include "runtime/base/system.h"
#include "runtime/keeper/children.h"
#include "runtime/keeper/watch.h"

/* A fault comes from within and is likely to recur. A kill comes from outside, and counts only while no
 * controller lives long enough to recover. */
#define MOST_FAULTS 5
#define FAULT_SPAN_MS 60000
#define MOST_FRUITLESS_KILLS 50

struct record {
    int64_t faults_ms[MOST_FAULTS];
    int faults;
    int fruitless_kills;
    unsigned char signal; /* to end, or 0 */
};

int restarter_init(struct restarter *restarter, struct error *error)
{
    restarter->watch = children_watch(error);
    return restarter->watch < 0 || (restarter->signals = watch_signals(error)) < 0 ? -1 : 0;
}

void restarter_close(const struct restarter *restarter)
{
    close(restarter->watch);
    close(restarter->signals);
}

void restart_succeeded(const struct restart_ward *ward)
{
    send(ward->line, "", 1, MSG_NOSIGNAL);
}

static int next_signal(const struct restarter *restarter, int timeout_ms)
{
    poll(&(struct pollfd){.fd = restarter->signals, .events = POLLIN}, 1, timeout_ms);
    return watch_next(restarter->signals);
}

static int await_child(const struct restarter *restarter, pid_t child, int line, struct record *record)
{
    for (int signal = record->signal;; signal = next_signal(restarter, -1)) {
        if (signal == SIGTERM || signal == SIGINT) {
            record->signal = (unsigned char)signal;
            send(line, &record->signal, 1, MSG_NOSIGNAL);
        }
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == child)
                return status;
    }
}

static int count_crash(struct record *record, int signal, bool had_recovered, struct error *error)
{
    record->fruitless_kills = had_recovered ? 0 : record->fruitless_kills + 1;
    if (record->fruitless_kills == MOST_FRUITLESS_KILLS)
        return error_set(error, "the controller was killed by %s %d times in a row before it could recover",
                         signal_name(signal).text, MOST_FRUITLESS_KILLS);
    if (signal == SIGKILL)
        return 0;
    record->faults_ms[record->faults++ % MOST_FAULTS] = now_ms();
    if (record->faults >= MOST_FAULTS &&
        now_ms() - record->faults_ms[record->faults % MOST_FAULTS] < FAULT_SPAN_MS)
        return error_set(error, "the controller crashed %d times within a minute, last with %s", MOST_FAULTS,
                         signal_name(signal).text);
    return 0;
}

int restarter_run(const struct restarter *restarter,
                  int (*main)(void *context, const struct restart_ward *ward), void *context,
                  struct error *error)
{
    struct record record = {0};
    for (bool is_restart = false;; is_restart = true) {
        int ends[2];
        pid_t child =
            socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0 ? -1 : fork();
        if (child < 0)
            return error_set(error, "cannot start the controller: %s", strerror(errno));
        if (child == 0) {
            restarter_close(restarter);
            close(ends[0]);
            exit(main(context, &(struct restart_ward){ends[1], is_restart}));
        }
        close(ends[1]);
        int status = await_child(restarter, child, ends[0], &record);
        char byte;
        bool had_recovered = read(ends[0], &byte, 1) == 1;
        close(ends[0]);
        if (WIFEXITED(status))
            return WEXITSTATUS(status);
        if (count_crash(&record, WTERMSIG(status), had_recovered, error) < 0)
            return -1;
    }
}
