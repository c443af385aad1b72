#include "runtime/agent/uplink.h"

#include <signal.h>
#include <stdlib.h>
#include <uthash.h>

#include "runtime/agent/exchange.h"
#include "runtime/link/queue.h"

struct kept_job {
    struct known_run run;
    struct queue output;  /* that has not been credited */
    int64_t input_wanted; /* as last said, or 0 once that has come */
    UT_hash_handle hh;
};

struct wide_attempt {
    int64_t serial;
    struct exchange *exchange;
    bool end_is_stored;
    UT_hash_handle hh;
};

struct uplink {
    struct link *agent;
    struct link *controller; /* or NULL */
    const struct uplink_handler *handler;
    void *context;

    struct application application; /* with borrowed facts and no runs */
    struct node_facts *facts;
    struct queue reports; /* that have not been stored */
    int64_t last_report;
    struct queue resizes; /* that have no answer */
    bool is_holding;      /* as the agent has asked */
    struct queue held;
    struct kept_job *jobs;
    struct wide_attempt *wide;

    bool is_terminated;
    bool holds_reports;
    bool is_leaving;
    bool was_given_up;
    bool was_dismissed;
};

static struct kept_job *find_job(const struct uplink *uplink, int64_t id)
{
    struct kept_job *job;
    HASH_FIND(hh, uplink->jobs, &id, sizeof id, job);
    return job;
}

static void drop_job(struct uplink *uplink, struct kept_job *job)
{
    HASH_DEL(uplink->jobs, job); /* NOLINT(clang-analyzer-unix.Malloc): a table's first has no `prev` */
    queue_clear(&job->output);
    free(job);
}

static void drop_jobs(struct uplink *uplink)
{
    struct kept_job *job, *next;
    HASH_ITER (hh, uplink->jobs, job, next)
        drop_job(uplink, job);
}

static struct wide_attempt *find_wide(const struct uplink *uplink, int64_t serial)
{
    struct wide_attempt *wide;
    HASH_FIND(hh, uplink->wide, &serial, sizeof serial, wide);
    return wide;
}

static void drop_wide(struct uplink *uplink, struct wide_attempt *wide)
{
    HASH_DEL(uplink->wide, wide); /* NOLINT(clang-analyzer-unix.Malloc): a table's first has no `prev` */
    exchange_destroy(wide->exchange);
    free(wide);
}

static void send_up(struct uplink *uplink, struct message *message)
{
    if (uplink->controller && uplink->is_holding)
        queue_add(&uplink->held, message);
    else if (uplink->controller)
        link_send(uplink->controller, message);
}

static void hold(struct uplink *uplink, bool holds)
{
    uplink->is_holding = holds;
    if (!holds && uplink->controller)
        queue_send(&uplink->held, uplink->controller);
}

static void drop_resize(struct uplink *uplink, int64_t token)
{
    struct queue kept = {0};
    for (struct message request; queue_take(&uplink->resizes, &request); buffer_clear(&request.tail))
        if (request.serial != token)
            queue_add(&kept, &request);
    uplink->resizes = kept;
}

static void on_agent_message(void *context, struct message *message)
{
    struct uplink *uplink = context;
    struct kept_job *job = find_job(uplink, message->job);
    struct wide_attempt *wide = find_wide(uplink, message->serial);
    if (message->type == MESSAGE_FAREWELL) {
        if (!uplink->was_dismissed)
            send_up(uplink, &(struct message){.type = MESSAGE_FAREWELL, .node = uplink->facts->incarnation});
        uplink->handler->parted(uplink->context, uplink->was_given_up ? PARTING_GIVEN_UP : PARTING_DISMISSED,
                                &(struct strings){0});
    } else if (message->type == MESSAGE_HOLD) {
        hold(uplink, message->code);
    } else if (message->type == MESSAGE_POLL) {
        send_up(uplink, message);
    } else if (message->type == MESSAGE_RESIZE) {
        if (message->code)
            drop_resize(uplink, message->serial);
        else
            queue_add_copy(&uplink->resizes, message);
        send_up(uplink, message);
    } else if (is_report(message->type)) {
        message->number = ++uplink->last_report;
        if (message->type == MESSAGE_ATTEMPT_ENDED && message->index)
            idset_add(&uplink->application.serials, message->index);
        queue_add_copy(&uplink->reports, message);
        if (!uplink->holds_reports)
            send_up(uplink, message);
    } else if (message->type == MESSAGE_OUTPUT && job) {
        queue_add_copy(&job->output, message);
        send_up(uplink, message);
    } else if (message->type == MESSAGE_INPUT_WANTED && job) {
        job->input_wanted = message->number;
        send_up(uplink, message);
    } else if ((message->type == MESSAGE_FENCE || message->type == MESSAGE_PEER) && wide) {
        exchange_send(wide->exchange, message, uplink->controller);
    }
}

static void on_agent_closed(void *context)
{
    (void)context;
}

static void on_welcome(struct uplink *uplink, const struct message *message)
{
    struct timing timing = {0};
    struct wire wire = message_reader(message);
    timing_transfer(&wire, &timing);
    uplink->facts->id = message->node;
    uplink->application.is_member = true;
    if (uplink->holds_reports && message->code) {
        uplink->holds_reports = false;
        queue_send_copies(&uplink->reports, uplink->controller);
    }
    uplink->handler->welcomed(uplink->context, message->node, &timing);
}

static void on_stored(struct uplink *uplink, int64_t number)
{
    for (const struct queued *report = uplink->reports.first; report && report->message.number <= number;
         report = report->next) {
        if (report->message.type != MESSAGE_ATTEMPT_ENDED)
            continue;
        struct wide_attempt *wide = find_wide(uplink, report->message.serial);
        if (wide)
            wide->end_is_stored = true;
        else
            idset_remove(&uplink->application.serials, report->message.serial);
    }
    queue_drop_through(&uplink->reports, number);
}

static void on_refused(struct uplink *uplink, const struct message *message)
{
    struct strings reasons = {0};
    message_strings(message, &reasons);
    uplink->handler->parted(uplink->context, PARTING_REFUSED, &reasons);
    strings_clear(&reasons);
}

/* This and the next return whether the agent should have the message. */
static bool note_job_message(struct uplink *uplink, const struct message *message)
{
    struct kept_job *job = find_job(uplink, message->job);
    if (message->type == MESSAGE_JOB && !job) {
        job = xcalloc(1, sizeof *job);
        job->run = (struct known_run){message->job, message->number};
        HASH_ADD(hh, uplink->jobs, run.job, sizeof job->run.job, job);
        return true;
    }
    if (!job || message->type == MESSAGE_JOB ||
        (message->type == MESSAGE_INPUT && message->number != job->input_wanted))
        return false;
    if (message->type == MESSAGE_INPUT)
        job->input_wanted = 0;
    else if (message->type == MESSAGE_CREDIT)
        queue_drop_through(&job->output, message->number);
    else
        drop_job(uplink, job);
    return true;
}

static bool note_attempt_message(struct uplink *uplink, const struct message *message)
{
    struct wide_attempt *wide = find_wide(uplink, message->serial);
    if (message->type == MESSAGE_SAY_AGAIN) {
        if (wide)
            exchange_send_again(wide->exchange, uplink->controller);
        return false;
    }
    if (message->type == MESSAGE_RETIRE) {
        /* Until its end is on disk, a controller that is behind would start it again. */
        if (wide && wide->end_is_stored)
            idset_remove(&uplink->application.serials, message->serial);
        if (wide)
            drop_wide(uplink, wide);
    } else if (message->type == MESSAGE_START) {
        idset_add(&uplink->application.serials, message->serial);
        if (message->code > 1) {
            wide = xcalloc(1, sizeof *wide);
            *wide = (struct wide_attempt){message->serial, exchange_create()};
            HASH_ADD(hh, uplink->wide, serial, sizeof wide->serial, wide);
        }
    } else {
        return wide && exchange_receive(wide->exchange, message, uplink->controller);
    }
    return true;
}

static void on_controller_message(void *context, struct message *message)
{
    struct uplink *uplink = context;
    bool passes = !uplink->is_leaving;
    switch (passes ? message->type : 0) {
    case MESSAGE_PING:
        send_up(uplink, message);
        return;
    case MESSAGE_STORED:
        on_stored(uplink, message->number);
        return;
    case MESSAGE_REFUSED:
        on_refused(uplink, message);
        return;
    case MESSAGE_LEAVE:
        uplink->was_dismissed = !message->value;
        uplink->was_given_up = message->value && !uplink->is_terminated;
        uplink_leave(uplink, message->code);
        return;
    case MESSAGE_WELCOME:
        on_welcome(uplink, message);
        break;
    case MESSAGE_RESIZE:
        drop_resize(uplink, message->serial);
        break;
    case MESSAGE_JOB:
    case MESSAGE_FORGET:
    case MESSAGE_CREDIT:
    case MESSAGE_INPUT:
        passes = note_job_message(uplink, message);
        break;
    case MESSAGE_START:
    case MESSAGE_RETIRE:
    case MESSAGE_SAY_AGAIN:
    case MESSAGE_FENCE:
    case MESSAGE_PEER:
        passes = note_attempt_message(uplink, message);
        break;
    default:
        break;
    }
    if (passes)
        link_send(uplink->agent, message);
}

static void on_controller_closed(void *context)
{
    struct uplink *uplink = context;
    link_destroy(uplink->controller);
    uplink->controller = NULL;
}

static void apply(struct uplink *uplink)
{
    struct application application = uplink->application;
    application.facts = *uplink->facts;
    for (const struct kept_job *job = uplink->jobs; job; job = job->hh.next)
        *ARRAY_PUSH(application.runs, application.run_count) = job->run;
    struct message message = {.type = MESSAGE_JOIN};
    struct wire wire = wire_writer(&message.tail);
    application_transfer(&wire, &application);
    free(application.runs);
    send_up(uplink, &message);
}

/* Output goes first, since an attempt's end says that all of its output is in. */
void uplink_connect(struct uplink *uplink, struct link *link)
{
    static const struct link_handler handler = {on_controller_message, on_controller_closed};
    link_destroy(uplink->controller);
    uplink->controller = link;
    queue_clear(&uplink->held);
    hold(uplink, false);
    link_listen(link, &handler, uplink);
    if (uplink->is_leaving)
        return;
    apply(uplink);
    for (const struct kept_job *job = uplink->jobs; job; job = job->hh.next) {
        queue_send_copies(&job->output, link);
        if (job->input_wanted)
            send_up(uplink, &(struct message){.type = MESSAGE_INPUT_WANTED,
                                              .job = job->run.job,
                                              .number = job->input_wanted});
    }
    for (const struct wide_attempt *wide = uplink->wide; wide; wide = wide->hh.next)
        exchange_send_again(wide->exchange, link);
    if (uplink->holds_reports)
        send_up(uplink, &(struct message){.type = MESSAGE_TERMINATED});
    else
        queue_send_copies(&uplink->reports, link);
    queue_send_copies(&uplink->resizes, link);
    send_up(uplink, &(struct message){.type = MESSAGE_CAUGHT_UP});
}

void uplink_confess(struct uplink *uplink, const char *unfitness)
{
    uplink->application.unfitness = xstrdup(unfitness);
}

bool uplink_terminate(struct uplink *uplink)
{
    if (uplink->is_terminated)
        return false;
    uplink->is_terminated = uplink->holds_reports = true;
    hold(uplink, false);
    link_send(uplink->agent, &(struct message){.type = MESSAGE_RECALL});
    if (uplink->application.is_member)
        send_up(uplink, &(struct message){.type = MESSAGE_TERMINATED});
    else
        uplink_leave(uplink, SIGTERM);
    return true;
}

void uplink_leave(struct uplink *uplink, int signal)
{
    uplink->is_leaving = uplink->holds_reports = true;
    drop_jobs(uplink);
    link_send(uplink->agent, &(struct message){.type = MESSAGE_LEAVE, .code = signal});
}

struct uplink *uplink_create(struct event_base *base, struct node_facts *facts, int64_t offset, bool succeeds,
                             struct link **agent_end, const struct uplink_handler *handler, void *context)
{
    static const struct link_handler listening = {on_agent_message, on_agent_closed};
    struct uplink *uplink = xcalloc(1, sizeof *uplink);
    *uplink = (struct uplink){.handler = handler,
                              .context = context,
                              .facts = facts,
                              .application = {.offset = offset, .succeeds = succeeds}};
    link_pair(base, &uplink->agent, agent_end);
    link_listen(uplink->agent, &listening, uplink);
    return uplink;
}

void uplink_destroy(struct uplink *uplink)
{
    if (!uplink)
        return;
    drop_jobs(uplink);
    struct wide_attempt *wide, *next;
    HASH_ITER (hh, uplink->wide, wide, next)
        drop_wide(uplink, wide);
    queue_clear(&uplink->reports);
    queue_clear(&uplink->resizes);
    queue_clear(&uplink->held);
    free(uplink->application.unfitness);
    idset_clear(&uplink->application.serials);
    link_destroy(uplink->controller);
    link_destroy(uplink->agent);
    free(uplink);
}
