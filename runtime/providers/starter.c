#include "runtime/providers/starter.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/loop.h"
#include "runtime/base/signals.h"
#include "runtime/base/system.h"
#include "runtime/providers/carriers.h"
#include "runtime/providers/complaint.h"
#include "runtime/providers/processes.h"

#define PATIENCE_MS 60000
/* After one failure, others have this long to be named with it. */
#define GATHER_MS 500
#define KILL_AFTER_MS 2000
#define MOST_UNJOINED 64
#define LONGEST_LINE 1024
#define KEPT_LINES 3
#define LAST_READS 32

/* The last lines that something printed. */
struct tail {
    char *lines[KEPT_LINES];
};

struct arrival {
    bool is_awaited; /* its command has started, and it has neither joined nor failed */
    struct tail said;
};

struct stream {
    struct run *run;
    struct event *event;
    struct buffer line;
};

/* A carrier, once started. */
struct run {
    struct starter *starter;
    const struct carrier *carrier;
    pid_t pid; /* 0 unless it is running */
    struct event *input;
    size_t written;
    struct stream out, err;
    struct tail said;
    size_t awaited;
    bool has_nodes;
    int64_t *labelled; /* for each label, one more than its host's position, or 0 */
    size_t label_count;
};

struct starter {
    const struct allocation *allocation;
    const struct buffer *orders;
    starter_complaint *complain;
    void *context;
    char *program;
    int64_t patience_ms;

    struct event_base *loop;
    struct event *timer; /* for patience, then for more failures, then for SIGKILL */
    struct carriers carriers;
    struct run *runs;
    struct arrival *arrivals;
    char **reasons; /* by host, why it failed */
    size_t started, running, awaited;
    enum {
        STARTING,
        FAILING,
        COMPLAINED,
        STOPPING
    } phase;
};

static void tail_add(struct tail *tail, const char *line)
{
    if (!*line)
        return;
    free(tail->lines[0]);
    memmove(tail->lines, tail->lines + 1, (KEPT_LINES - 1) * sizeof *tail->lines);
    tail->lines[KEPT_LINES - 1] = xstrdup(line);
}

static void tail_print(struct buffer *text, const struct tail *tail)
{
    for (size_t i = 0; i < KEPT_LINES; i++)
        if (tail->lines[i])
            buffer_printf(text, "%s%s", text->length ? " | " : "", tail->lines[i]);
}

static void tail_clear(struct tail *tail)
{
    for (size_t i = 0; i < KEPT_LINES; i++)
        free(tail->lines[i]);
}

/* Returns whether the host was still awaited. */
static bool stop_awaiting(struct run *run, int64_t host)
{
    struct arrival *arrival = &run->starter->arrivals[host];
    if (!arrival->is_awaited)
        return false;
    arrival->is_awaited = false;
    run->awaited--;
    run->starter->awaited--;
    return true;
}

static void fail_host(struct run *run, int64_t host, const char *outcome)
{
    struct starter *starter = run->starter;
    if (!stop_awaiting(run, host))
        return;
    struct buffer reason = {0};
    tail_print(&reason, &starter->arrivals[host].said);
    if (reason.length == 0)
        tail_print(&reason, &run->said);
    if (reason.length == 0 && run->pid)
        buffer_printf(&reason, "%s said nothing", run->carrier->argv.items[0]);
    buffer_printf(&reason, reason.length ? " (%s)" : "%s", outcome);
    starter->reasons[host] = buffer_take(&reason);
    if (starter->phase == STARTING) {
        starter->phase = FAILING;
        timer_set(starter->timer, GATHER_MS);
    }
}

static void fail_hosts(struct run *run, const char *outcome)
{
    for (int64_t host = -1; (host = idset_next(&run->carrier->hosts, host)) >= 0;)
        fail_host(run, host, outcome);
}

/* A start-up file may have left a line unfinished before the one that matters. */
static void hear_host(struct run *run, int64_t host, const char *line)
{
    struct starter *starter = run->starter;
    const char *ended = run->carrier->is_shared ? strstr(line, ENDED_PREFIX) : NULL;
    if (memmem(line, strlen(line), JOINED_LINE, strlen(JOINED_LINE) - 1)) {
        run->has_nodes = true;
        if (stop_awaiting(run, host) && starter->phase == STARTING)
            timer_set(starter->timer, starter->patience_ms);
    } else if (ended) {
        char *outcome = xasprintf("exit status %s", ended + strlen(ENDED_PREFIX));
        fail_host(run, host, outcome);
        free(outcome);
    } else if (run->carrier->is_shared) {
        tail_add(&starter->arrivals[host].said, line);
    }
}

static void hear_labelled(struct run *run, const char *line)
{
    char *text;
    long label = strtol(line, &text, 10);
    if (text == line || !starts_with(text, ": ") || label < 0 || label >= MOST_HOSTS)
        return;
    text += strlen(": ");
    while (run->label_count <= (size_t)label)
        *ARRAY_PUSH(run->labelled, run->label_count) = 0;
    if (run->labelled[label]) {
        hear_host(run, run->labelled[label] - 1, text);
    } else if (starts_with(text, BEGAN_PREFIX)) {
        int64_t host = strtoll(text + strlen(BEGAN_PREFIX), NULL, 10);
        run->labelled[label] = host >= 0 && idset_contains(&run->carrier->hosts, host) ? host + 1 : 0;
    }
}

static void end_line(struct stream *stream)
{
    struct run *run = stream->run;
    const char *line = buffer_text(&stream->line);
    if (stream == &run->err)
        tail_add(&run->said, line);
    else if (run->carrier->is_shared)
        hear_labelled(run, line);
    else
        hear_host(run, idset_next(&run->carrier->hosts, -1), line);
    buffer_clear(&stream->line);
}

static void close_stream(struct stream *stream)
{
    end_line(stream);
    event_close(stream->event);
    stream->event = NULL;
}

/* Returns whether there may be more. Control characters are dropped, since lines reach a terminal. */
static bool read_stream(struct stream *stream)
{
    char chunk[4096];
    ssize_t length = read(event_get_fd(stream->event), chunk, sizeof chunk);
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
        close_stream(stream);
    for (ssize_t i = 0; i < length && stream->run->awaited > 0; i++) {
        if (chunk[i] == '\n')
            end_line(stream);
        else if ((unsigned char)chunk[i] >= ' ')
            buffer_append(&stream->line, &chunk[i], 1);
        if (stream->line.length > LONGEST_LINE)
            buffer_drop(&stream->line, LONGEST_LINE / 2);
    }
    return length > 0;
}

static void advance(struct starter *starter);

static void on_output(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct stream *stream = context;
    read_stream(stream);
    advance(stream->run->starter);
}

static void close_input(struct run *run)
{
    event_close(run->input);
    run->input = NULL;
}

static void on_input(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    const struct buffer *orders = run->starter->orders;
    ssize_t length = write(fd, buffer_text(orders) + run->written, orders->length - run->written);
    run->written += length > 0 ? (size_t)length : 0;
    if (run->written == orders->length || (length < 0 && errno != EAGAIN && errno != EINTR))
        close_input(run);
}

static struct event *watch(struct starter *starter, int fd, short what, event_callback_fn handle,
                           void *context)
{
    struct event *event = must(event_new(starter->loop, fd, (short)(what | EV_PERSIST), handle, context));
    event_add(event, NULL);
    return event;
}

static void start_next(struct starter *starter)
{
    struct run *run = &starter->runs[starter->started];
    *run = (struct run){starter, &starter->carriers.items[starter->started++]};
    for (int64_t host = -1; (host = idset_next(&run->carrier->hosts, host)) >= 0; run->awaited++)
        starter->arrivals[host].is_awaited = true;
    starter->awaited += run->awaited;
    struct command_pipes pipes;
    struct error error;
    const struct strings *env = run->carrier->env.count ? &run->carrier->env : &starter->carriers.env;
    pid_t pid = piped_spawn(run->carrier->argv.items, env->items, &pipes, &error);
    if (pid < 0) {
        fail_hosts(run, error.text);
        return;
    }
    run->pid = pid;
    starter->running++;
    run->input = watch(starter, pipes.fds[STDIN_FILENO], EV_WRITE, on_input, run);
    run->out = (struct stream){run, watch(starter, pipes.fds[STDOUT_FILENO], EV_READ, on_output, &run->out)};
    run->err = (struct stream){run, watch(starter, pipes.fds[STDERR_FILENO], EV_READ, on_output, &run->err)};
}

static void signal_runs(const struct starter *starter, int number, bool spares_nodes)
{
    for (const struct run *run = starter->runs; run < starter->runs + starter->started; run++)
        if (run->pid && !(spares_nodes && run->has_nodes))
            kill(-run->pid, number);
}

static void complain_now(struct starter *starter)
{
    struct strings lines = {0};
    complaint_write(&lines, starter->allocation, starter->reasons, starter->program);
    starter->phase = COMPLAINED;
    starter->complain(starter->context, &lines);
    strings_clear(&lines);
    signal_runs(starter, SIGTERM, true);
}

static void advance(struct starter *starter)
{
    while (starter->phase == STARTING && starter->started < starter->carriers.count &&
           (starter->awaited < MOST_UNJOINED || starter->carriers.items[starter->started].is_shared))
        start_next(starter);
    if (starter->phase == FAILING && starter->awaited == 0)
        complain_now(starter);
    if (starter->running == 0)
        event_base_loopbreak(starter->loop);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct starter *starter = context;
    if (starter->phase == STOPPING)
        signal_runs(starter, SIGKILL, false);
    if (starter->phase == STARTING && starter->awaited > 0) {
        char *outcome = xasprintf("it has not joined after %s", duration_format(starter->patience_ms).text);
        for (size_t i = 0; i < starter->started; i++)
            fail_hosts(&starter->runs[i], outcome);
        free(outcome);
    }
    if (starter->phase == FAILING)
        complain_now(starter);
}

/* What it left behind, such as a shared ssh connection, may hold its pipes open for ever. */
static void end_run(struct run *run, int status)
{
    struct stream *streams[] = {&run->err, &run->out};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        for (int reads = 0; reads < LAST_READS && streams[i]->event && read_stream(streams[i]);)
            reads++;
        close_stream(streams[i]);
    }
    close_input(run);
    char *outcome = WIFSIGNALED(status) ? xasprintf("killed by %s", signal_name(WTERMSIG(status)).text)
                                        : xasprintf("exit status %d", WEXITSTATUS(status));
    fail_hosts(run, outcome);
    free(outcome);
    run->pid = 0;
    run->starter->running--;
}

static void on_child(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct starter *starter = context;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (size_t i = 0; i < starter->started; i++)
            if (starter->runs[i].pid == pid)
                end_run(&starter->runs[i], status);
    advance(starter);
}

static void on_terminate(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct starter *starter = context;
    if (starter->phase == STOPPING)
        return;
    starter->phase = STOPPING;
    signal_runs(starter, SIGTERM, false);
    timer_set(starter->timer, KILL_AFTER_MS);
}

/* Each remote shell takes two descriptors for as long as it lives. */
static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    static const int ignored[] = {SIGPIPE, SIGINT, SIGQUIT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void serve(struct starter *starter)
{
    struct event *child = watch(starter, SIGCHLD, EV_SIGNAL, on_child, starter);
    struct event *terminate = watch(starter, SIGTERM, EV_SIGNAL, on_terminate, starter);
    prepare_process();
    starter->timer = must(evtimer_new(starter->loop, on_timer, starter));
    timer_set(starter->timer, starter->patience_ms);
    advance(starter);
    if (starter->running > 0)
        event_base_dispatch(starter->loop);
    event_free(starter->timer);
    event_free(terminate);
    event_free(child);
}

static void starter_clear(struct starter *starter)
{
    for (size_t i = 0; i < starter->started; i++) {
        tail_clear(&starter->runs[i].said);
        free(starter->runs[i].labelled);
    }
    for (size_t i = 0; i < starter->allocation->host_count; i++) {
        tail_clear(&starter->arrivals[i].said);
        free(starter->reasons[i]);
    }
    free(starter->runs);
    free(starter->arrivals);
    free(starter->reasons);
    free(starter->program);
    carriers_clear(&starter->carriers);
    event_base_free(starter->loop);
}

void starter_run_within(int64_t patience_ms, const struct allocation *allocation, const struct buffer *orders,
                        starter_complaint *complain, void *context)
{
    struct error error;
    struct starter starter = {allocation, orders, complain, context, .patience_ms = patience_ms};
    starter.loop = loop_create(&error);
    if (!starter.loop) {
        complain(context, &(struct strings){(char *[]){error.text, NULL}, 1});
        return;
    }
    starter.program = sibling_program("musterd");
    carriers_list(&starter.carriers, allocation, starter.program);
    starter.runs = xcalloc(starter.carriers.count, sizeof *starter.runs);
    starter.arrivals = xcalloc(allocation->host_count, sizeof *starter.arrivals);
    starter.reasons = xcalloc(allocation->host_count, sizeof *starter.reasons);
    serve(&starter);
    starter_clear(&starter);
}

void starter_run(const struct allocation *allocation, const struct buffer *orders,
                 starter_complaint *complain, void *context)
{
    starter_run_within(PATIENCE_MS, allocation, orders, complain, context);
}
