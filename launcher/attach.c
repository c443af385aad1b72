#include "launcher/attach.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/console.h"
#include "launcher/feeder.h"
#include "launcher/inflow.h"
#include "launcher/summary.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/keeper/keeper.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/protocol.h"

#define PROGRESS_MS 200
#define QUEUED_MS 1000
/* Output is credited only while the console holds less than this. */
#define BACKLOG_LIMIT (1 << 20)
/* Once told to stop, Muster waits this long for a reader that takes nothing. */
#define PATIENCE_MS 700
#define REDIAL_MS 200

struct attachment {
    struct event_base *base;
    struct link *link; /* NULL while there is no controller */
    struct submission *submission;
    int64_t token;
    int64_t id; /* 0 until it is accepted */
    struct event *redial;
    int64_t lost_ms; /* when the instance was found to be gone, or 0 */
    const struct job_spec *job;
    struct inflow *inflow;
    const struct attach_options *options;
    struct console *console;
    struct feeder *feeder; /* made when first needed */
    struct event *progress;
    struct event *patience;
    int64_t started_ms;

    bool interrupted; /* by Ctrl-C, so that a second one cuts the grace short */
    int stop_signal;  /* the first */
    bool has_dropped; /* output, for a reader that was stalled then */

    int write_failure;
    bool finished;
    int status;
};

static void request(struct attachment *attachment, enum message_type type, int code)
{
    if (attachment->link)
        link_send(attachment->link, &(struct message){.type = type, .code = code});
}

static void stop(struct attachment *attachment, int signal)
{
    request(attachment, MESSAGE_STOP, signal);
    if (attachment->lost_ms)
        timer_set(attachment->redial, 0);
    if (attachment->stop_signal)
        return;
    attachment->stop_signal = signal;
    console_watch_readers(attachment->console);
    timer_set(attachment->patience, PATIENCE_MS);
}

static void notice_lost_output(struct attachment *attachment)
{
    int failure = console_failure(attachment->console);
    if (!failure || attachment->write_failure)
        return;
    attachment->write_failure = failure;
    if (failure != EPIPE)
        console_say(attachment->console, "cannot write the output: %s", strerror(failure));
    stop(attachment, SIGPIPE);
}

static void review(struct attachment *attachment)
{
    notice_lost_output(attachment);
    size_t backlog = console_backlog(attachment->console);
    inflow_credit(attachment->inflow, backlog < BACKLOG_LIMIT ? attachment->link : NULL);
    if (attachment->finished && backlog == 0)
        event_base_loopbreak(attachment->base);
}

static void on_written(void *context)
{
    review(context);
}

static void on_patience(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct attachment *attachment = context;
    if (console_drop_stalled(attachment->console)) {
        attachment->has_dropped = true;
        console_say(attachment->console,
                    "the reader of the output takes nothing, so the rest of it is dropped");
    }
    timer_set(attachment->patience, PATIENCE_MS);
    review(attachment);
}

static void suspend(struct attachment *attachment)
{
    request(attachment, MESSAGE_SIGNAL, SIGSTOP);
    if (attachment->link)
        link_flush(attachment->link, -1);
    watch_suspend();
    request(attachment, MESSAGE_SIGNAL, SIGCONT);
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct attachment *attachment = context;
    int signal = attachment->options->signals.next(fd);
    if (signal == KEEPER_GONE) {
        /* The keeper was killed, and so is everything else. */
        event_base_loopbreak(attachment->base);
    } else if (signal == 0 || signal == SIGCHLD) {
        return;
    } else if (signal == SIGTSTP) {
        suspend(attachment);
    } else if (is_stop_signal(signal)) {
        stop(attachment, signal == SIGINT && attachment->interrupted ? SIGKILL : signal);
        attachment->interrupted |= signal == SIGINT;
    } else if (signal == SIGWINCH && attachment->link) {
        struct window window = window_size();
        link_send(attachment->link,
                  &(struct message){.type = MESSAGE_WINDOW, .value = window.rows, .code = window.columns});
    } else {

        request(attachment, MESSAGE_SIGNAL, signal);
    }
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct attachment *attachment = context;
    if (!attachment->job->direct)
        request(attachment, MESSAGE_PROGRESS, 0);
    else if (attachment->link)
        link_send(attachment->link, &(struct message){.type = MESSAGE_STATUS, .job = attachment->id});
}

/* A launch has no line of progress, and would otherwise seem to hang. */
static void tell_of_queue(struct attachment *attachment, const struct message *message)
{
    struct job_status status = {0};
    struct wire wire = message_reader(message);
    job_status_transfer(&wire, &status);
    if (wire_finish(&wire) && status.state == STATE_WAITING && status.step_count > 0 && status.steps->why)
        console_say(attachment->console, "job %" PRId64 " waits its turn in the standing instance: %s",
                    attachment->id, status.steps->why);
    job_status_clear(&status);
}

static void on_progress(struct attachment *attachment, const struct message *message)
{
    struct progress progress = {{0}};
    struct wire wire = message_reader(message);
    progress_transfer(&wire, &progress);
    char *line =
        summary_progress(message->job, attachment->job->name, &progress, now_ms() - attachment->started_ms);
    console_progress(attachment->console, line);
    free(line);
    timer_set(attachment->progress, PROGRESS_MS);
}

/* To free, or NULL for none. */
static char *label_for(const struct job_spec *job, const struct message *message)
{
    if (message->step < 0 || (size_t)message->step >= job->step_count)
        return NULL;
    const struct step_spec *step = &job->steps[message->step];
    if (job->direct)
        return step->stdio.labelled ? xasprintf("%d: ", message->rank) : NULL;
    return console_label(step->name, step->indexed, step->is_batch ? 1 : step_spec_tasks(step), message);
}

static void show_output(void *context, struct message *message)
{
    struct attachment *attachment = context;

    char *label = label_for(attachment->job, message);
    console_output(attachment->console, message, label);
    free(label);
}

static void on_input_wanted(struct attachment *attachment, int64_t number)
{
    if (!attachment->feeder)
        attachment->feeder = feeder_create(attachment->base, &attachment->link);
    feeder_feed(attachment->feeder, number);
}

static void finish(struct attachment *attachment, const struct strings *lines, int status)
{
    inflow_flush(attachment->inflow);
    console_progress(attachment->console, "");
    for (size_t i = 0; i < lines->count; i++)
        console_say(attachment->console, "%s", lines->items[i]);
    evtimer_del(attachment->progress);
    attachment->status = status;
    attachment->finished = true;
}

static void on_finished(struct attachment *attachment, const struct message *message)
{
    struct job_status status = {0};
    struct strings lines = {0};
    struct wire wire = message_reader(message);
    job_status_transfer(&wire, &status);
    if (attachment->job->direct)
        strings_extend(&lines, status.verdict.items);
    else
        summary_lines(&status, now_ms() - attachment->started_ms, attachment->options->state, &lines);
    finish(attachment, &lines, status.exit_code);
    strings_clear(&lines);
    job_status_clear(&status);
}

static void on_refused(struct attachment *attachment, const struct message *message)
{
    struct strings reasons = {0};
    message_strings(message, &reasons);
    if (attachment->id && !attachment->job->direct)
        strings_printf(&reasons, "run the rest: muster resume %" PRId64, attachment->id);
    finish(attachment, &reasons, message->code ? message->code : EXIT_MUSTER);
    strings_clear(&reasons);
}

static bool shows_progress(const struct attachment *attachment)
{
    return !attachment->job->direct && console_has_terminal(attachment->console);
}

/* Only a standing instance is waited for, and only there do launches queue. */
static bool may_tell_of_queue(const struct attachment *attachment)
{
    return attachment->options->patience_ms > 0 && !attachment->options->quiet &&
           console_has_terminal(attachment->console);
}

static void on_accepted(struct attachment *attachment, const struct message *message)
{
    attachment->id = message->job;
    attachment->lost_ms = 0;
    if (!attachment->submission->attached) {
        printf("%" PRId64 "\n", message->job);
        finish(attachment, &(struct strings){0}, 0);
    } else if (shows_progress(attachment)) {
        timer_set(attachment->progress, PROGRESS_MS);
    } else if (may_tell_of_queue(attachment)) {
        timer_set(attachment->progress, QUEUED_MS);
    }
}

/* A keeper restarts its controller unnoticed, so this is for an instance whose keeper has gone too. */
static void do_without(struct attachment *attachment)
{
    int64_t patience_ms = attachment->id && !attachment->stop_signal ? attachment->options->patience_ms : 0;
    if (patience_ms > 0 && !attachment->options->may_return(attachment->options->context))
        patience_ms = 0;
    if (patience_ms > 0 && !attachment->lost_ms)
        console_say(attachment->console,
                    "the instance has gone: waiting for \"muster start\" to adopt job %" PRId64,
                    attachment->id);
    attachment->lost_ms = attachment->lost_ms ? attachment->lost_ms : now_ms();
    if (now_ms() - attachment->lost_ms < patience_ms) {
        timer_set(attachment->redial, REDIAL_MS);
        return;
    }
    struct strings lines = {0};
    strings_add(&lines, attachment->id
                            ? "the controller has gone: \"muster status\" shows how far the job came"
                            : "the instance ended before it had accepted the job");
    finish(attachment, &lines, attachment->stop_signal ? 128 + attachment->stop_signal : ATTACH_LOST);
    strings_clear(&lines);
}

static void on_unreached(struct attachment *attachment)
{
    link_hold(attachment->link);
    attachment->link = NULL;
    do_without(attachment);
}

static void on_message(void *context, struct message *message)
{
    struct attachment *attachment = context;
    const struct companion *companion = &attachment->options->companion;
    if (attachment->finished)
        return;
    if (companion->hear)
        companion->hear(companion->context, message, &attachment->link);
    if (message->type == MESSAGE_ACCEPTED)
        on_accepted(attachment, message);
    else if (message->type == MESSAGE_OUTPUT)
        inflow_add(attachment->inflow, message);
    else if (message->type == MESSAGE_UNREACHED)
        on_unreached(attachment);
    else if (message->type == MESSAGE_INPUT_WANTED)
        on_input_wanted(attachment, message->number);
    else if (message->type == MESSAGE_NOTICE && !attachment->options->quiet)
        console_say(attachment->console, "%s", buffer_text(&message->tail));
    else if (message->type == MESSAGE_PROGRESS)
        on_progress(attachment, message);
    else if (message->type == MESSAGE_STATUS)
        tell_of_queue(attachment, message);
    else if (message->type == MESSAGE_FINISHED)
        on_finished(attachment, message);
    else if (message->type == MESSAGE_REFUSED)
        on_refused(attachment, message);
    review(attachment);
}

static void on_closed(void *context)
{
    struct attachment *attachment = context;
    attachment->link = NULL;
    if (!attachment->finished)
        timer_set(attachment->redial, 0);
}

/* The token tells a controller that has the job already. */
static void submit(struct attachment *attachment, bool again)
{
    static const struct link_handler handler = {on_message, on_closed};
    attachment->link = attachment->options->dial(attachment->options->context, again);
    if (!attachment->link) {
        do_without(attachment);
        return;
    }
    link_listen(attachment->link, &handler, attachment);
    struct message message = {.type = MESSAGE_SUBMIT,
                              .serial = attachment->token,
                              .job = attachment->id,
                              .code = attachment->stop_signal};
    struct wire wire = wire_writer(&message.tail);
    if (!attachment->id)
        submission_transfer(&wire, attachment->submission);
    link_send(attachment->link, &message);
}

static void on_redial(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct attachment *attachment = context;
    if (!attachment->finished && !attachment->link)
        submit(attachment, true);
    review(attachment);
}

/* Output that was lost is never a success. A reader that left is a quiet end, as for any program in a pipe.
 */
static int exit_status(const struct attachment *attachment)
{
    int failure = attachment->write_failure;
    if (attachment->has_dropped && attachment->status == 0)
        return 128 + attachment->stop_signal;
    if (!failure || (attachment->status != 0 && attachment->status != 128 + SIGPIPE))
        return attachment->status;
    return failure == EPIPE ? 128 + SIGPIPE : EXIT_MUSTER;
}

static void follow(struct attachment *attachment)
{
    struct event_base *base = attachment->base;
    struct event *signalled = loop_watch(base, attachment->options->signals.fd, on_signal, attachment);
    attachment->progress = must(evtimer_new(base, on_tick, attachment));
    attachment->patience = must(evtimer_new(base, on_patience, attachment));
    attachment->redial = must(evtimer_new(base, on_redial, attachment));
    attachment->inflow = inflow_create(base, show_output, attachment);
    submit(attachment, false);
    if (!attachment->link)
        timer_set(attachment->redial, 0);
    event_base_dispatch(base);
    inflow_destroy(attachment->inflow);
    event_free(signalled);
    event_free(attachment->progress);
    event_free(attachment->patience);
    event_free(attachment->redial);
}

int attach_run(struct event_base *base, struct submission *submission, const struct attach_options *options)
{
    struct attachment attachment = {.base = base,
                                    .submission = submission,
                                    .token = random_number(),
                                    .job = &submission->spec,
                                    .options = options,
                                    .started_ms = now_ms(),
                                    .status = ATTACH_LOST};

    struct error error;
    attachment.console = console_create(base, on_written, &attachment, &error);
    if (attachment.console)
        follow(&attachment);
    else
        say("%s", error.text);
    feeder_destroy(attachment.feeder);
    console_destroy(attachment.console);
    if (attachment.link)
        link_hold(attachment.link);
    return exit_status(&attachment);
}
