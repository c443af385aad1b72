/* A world's free port, and a service's readiness. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 1000
#define MOST_PORT_TRIES 100

struct probe {
    struct event *again;
    struct event *deadline;
    int64_t pause_ms;
};

static int find_free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    bool found = bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0;
    close(fd);
    return found ? ntohs(address.sin_port) : -1;
}

/* The kernel thinks a port free until the task that was given it gets round to using it. */
static bool is_promised(const struct agent *agent, int port)
{
    for (const struct local_attempt *attempt = agent->attempts; attempt; attempt = attempt->hh.next)
        if (attempt->facts.order.port == port)
            return true;
    return false;
}

int service_choose_port(struct local_attempt *attempt, struct error *error)
{
    struct start_order *order = &attempt->facts.order;
    if (attempt->position > 0 ||
        (order->layout.size == 1 && attempt->node_count == 1 && !attempt->facts.step->service))
        return 0;
    for (int tries = 0; !order->port; tries++) {
        int port = find_free_port();
        if (port < 0 || tries == MOST_PORT_TRIES)
            return error_set(error, "cannot find a free port: %s", strerror(port < 0 ? errno : EADDRINUSE));
        order->port = is_promised(attempt->agent, port) ? 0 : port;
    }
    return 0;
}

void service_stop_probing(struct local_attempt *attempt)
{
    if (!attempt->probe)
        return;
    event_free(attempt->probe->again);
    event_free(attempt->probe->deadline);
    free(attempt->probe);
    attempt->probe = NULL;
}

static void report_ready(struct local_attempt *attempt)
{
    service_stop_probing(attempt);
    link_send(attempt->agent->link, &(struct message){.type = MESSAGE_READY,
                                                      .serial = attempt->serial,
                                                      .code = attempt->facts.order.port});
}

void service_probe_ended(struct local_attempt *attempt, bool succeeded)
{
    struct probe *probe = attempt->probe;
    if (probe && succeeded) {
        report_ready(attempt);
    } else if (probe) {
        timer_set(probe->again, probe->pause_ms);
        probe->pause_ms = MIN(probe->pause_ms * 3 / 2, LONGEST_PAUSE_MS);
    }
}

static void on_again(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    /* The service itself may be about to make the program, so one that cannot start is tried again. */
    if (attempt->job->suspended || task_start_probe(attempt) < 0)
        service_probe_ended(attempt, false);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    char *detail = xasprintf("its \"ready\" command had not succeeded after %s",
                             duration_format(attempt->facts.step->ready_timeout_ms).text);
    attempt_time_out(attempt, detail);
    free(detail);
}

void service_begin(struct local_attempt *attempt)
{
    const struct step_spec *step = attempt->facts.step;
    if (!step->service || attempt->live_tasks == 0 || attempt->position > 0)
        return;
    if (!step->ready.script && step->ready.argv.count == 0) {
        report_ready(attempt);
        return;
    }
    struct probe *probe = attempt->probe = xcalloc(1, sizeof *probe);
    probe->again = must(evtimer_new(attempt->agent->base, on_again, attempt));
    probe->deadline = must(evtimer_new(attempt->agent->base, on_deadline, attempt));
    probe->pause_ms = FIRST_PAUSE_MS;
    timer_set(probe->again, FIRST_PAUSE_MS);
    if (step->ready_timeout_ms > 0)
        timer_set(probe->deadline, step->ready_timeout_ms);
}
