/* A node's keeper, and several of them on one machine. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/daemon/daemon.h"
#include "runtime/daemon/membership.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/application.h"
#include "runtime/link/local_socket.h"
#include "runtime/providers/starter.h"
#include "runtime/tree/branch.h"

static int run_agent(void *context, const struct keeper_ward *ward)
{
    return membership_main(context, ward);
}

/* The socket stays open for as long as the node lives. */
static bool take_lock(const char *lock, int64_t id)
{
    struct error ignored;
    char *name = xasprintf("%s-node-%" PRId64, lock, id);
    bool is_taken = local_listen(name, &ignored) >= 0;
    free(name);
    return is_taken;
}

static int read_key(struct node_orders *orders)
{
    enum {
        KEY_LIMIT = 4096
    };
    struct buffer key = {0};
    struct error error;
    int result = buffer_read_plain_file(&key, orders->key_file, KEY_LIMIT, &error);
    if (result < 0)
        say("%s: without MUNGE, Slurm's nodes must share the home folder", error.text);
    orders->contact.key = buffer_take(&key);
    return result;
}

static int run_one(struct node_orders *orders, int64_t index)
{
    if (orders->offset != ANY_NODE_ID && index > INT64_MAX - orders->offset) {
        say("the offset and the index add up to more than the limit of 2^63-1");
        return EXIT_MUSTER;
    }
    if (orders->key_file && read_key(orders) < 0)
        return EXIT_MUSTER;
    struct candidate candidate = {orders,
                                  orders->offset == ANY_NODE_ID ? ANY_NODE_ID : orders->offset + index,
                                  random_number() >> REJOIN_BITS << REJOIN_BITS, orders->lock};
    if (orders->lock && !take_lock(orders->lock, candidate.id))
        return write_all(STDOUT_FILENO, JOINED_LINE, strlen(JOINED_LINE)) < 0 ? EXIT_MUSTER : 0;
    if ((size_t)index < orders->core_count)
        orders->offer.most_cores = orders->cores[index];
    /* A Slurm that does not confine its jobs still says what their share is. */
    int64_t share;
    if (orders->is_by_hand && getenv("SLURM_CPUS_ON_NODE") &&
        number_parse(getenv("SLURM_CPUS_ON_NODE"), 1, MOST_CORES, &share, &(struct error){0}) == 0)
        orders->offer.most_cores = (int)share;
    /* It may outlast the folder that it was started in. */
    if (!orders->is_private)
        (void)!chdir("/");
    pid_t keeper = getpid();
    int status = keeper_run(run_agent, &candidate, TYPING_UNUSED);
    if (getpid() != keeper)
        exit(status);
    if (status > 128)
        membership_report_death(&candidate);
    return status;
}

static void signal_all(const struct idset *pids, int signal)
{
    for (int64_t pid = IDSET_NONE; (pid = idset_next(pids, pid)) != IDSET_NONE;)
        kill((pid_t)pid, signal);
}

/* Returns the first status other than 0. */
static int await_all(int signals, struct idset *pids)
{
    int result = 0;
    while (!idset_is_empty(pids)) {
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, -1);
        int signal = watch_next(signals);
        if (is_stop_signal(signal))
            signal_all(pids, signal);
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            idset_remove(pids, pid);
            result = result ? result : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
    }
    return result;
}

/* Passes on what the node says, until that is that it has joined. */
static int await_joining(int fd)
{
    struct buffer said = {0};
    for (ssize_t count; !strstr(buffer_text(&said), JOINED_LINE) &&
                        (count = read(fd, buffer_reserve(&said, PIPE_BUF), PIPE_BUF)) > 0;)
        buffer_commit(&said, (size_t)count);
    bool has_joined = strstr(buffer_text(&said), JOINED_LINE);
    write_all(has_joined ? STDOUT_FILENO : STDERR_FILENO, said.data, said.length);
    buffer_clear(&said);
    return has_joined ? 0 : EXIT_MUSTER;
}

static int run_detached(struct node_orders *orders, int64_t index)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0) {
        say("cannot start: %s", strerror(errno));
        return EXIT_MUSTER;
    }
    if (pid > 0) {
        close(ends[1]);
        return await_joining(ends[0]);
    }
    setsid();
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    close(ends[1]);
    return run_one(orders, index);
}

int node_main(struct node_orders *orders, int64_t index)
{
    int count = orders->offer.local_count;
    if (count == 0)
        return (orders->detaches ? run_detached : run_one)(orders, index);
    struct error error;
    int signals = watch_signals(&error);
    struct idset pids = {0};
    branch_prepare();
    bool failed = signals < 0;
    for (int i = 0; i < count && !failed; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            close(signals);
            idset_clear(&pids);
            orders->offer.local_index = i;
            exit(run_one(orders, index > (INT64_MAX - i) / count ? INT64_MAX : index * count + i));
        }
        if ((failed = pid < 0))
            error_format(&error, "cannot start local node %d: %s", i, strerror(errno));
        else
            idset_add(&pids, pid);
    }
    if (failed) {
        say("%s", error.text);
        signal_all(&pids, SIGTERM);
    }
    int status = await_all(signals, &pids);
    idset_clear(&pids);
    return failed ? EXIT_MUSTER : status;
}
