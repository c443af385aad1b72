/* The controller's side of its links to commands. */
#include "runtime/controller/internal.h"

#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

/* Beyond this many, failures are left to the closing summary. */
#define MOST_NOTICES 20
/* How long a command that is not attached has to take its last answer. */
#define LAST_ANSWER_MS 2000

struct client *client_find(const struct controller *controller, int64_t number)
{
    struct client *client;
    DL_SEARCH_SCALAR(controller->clients, client, number, number);
    return client;
}

bool clients_forward(struct controller *controller, struct message *message)
{
    if (controller->attached)
        link_send(controller->attached->link, message);
    return controller->attached;
}

void clients_tell(struct controller *controller, const char *text)
{
    if (controller->attached)
        send_text(controller->attached->link, MESSAGE_NOTICE, text);
}

void clients_tell_failure(struct controller *controller, const char *text)
{
    if (controller->notices <= MOST_NOTICES)
        clients_tell(controller, controller->notices++ < MOST_NOTICES
                                     ? text
                                     : "further failures are left to the summary");
}

void clients_finish(struct controller *controller)
{
    struct job_status *outcome = &controller->outcome;
    if (controller->store_failure) {
        strings_clear(&outcome->verdict);
        strings_add(&outcome->verdict, controller->store_failure);
        strings_add(&outcome->verdict,
                    "the last moments' work was not stored: \"muster status\" shows what was");
        outcome->state = STATE_INTERRUPTED;
        outcome->exit_code = EXIT_MUSTER;
    }
    struct client *client;
    DL_FOREACH (controller->clients, client) {
        if (!client->awaits_end)
            continue;
        struct message message = status_message(MESSAGE_FINISHED, outcome);
        link_send(client->link, &message);
    }
    if (controller->store)
        event_base_loopbreak(controller->base);
}

static void on_submit(struct client *client, const struct message *request)
{
    struct job_spec spec = {0};
    struct strings refusal = {0};
    struct wire wire = message_reader(request);
    job_spec_transfer(&wire, &spec);
    if (!wire_finish(&wire))
        send_refusal_text(client->link, "the job's description arrived damaged");
    else if (controller_admit(client->controller, &spec, NULL, &refusal))
        controller_launch(client->controller, 1, client, true);
    else
        send_refusal(client->link, &refusal);
    strings_clear(&refusal);
    job_spec_clear(&spec);
}

static void on_progress(struct client *client, struct job *job)
{
    struct message answer = {.type = MESSAGE_PROGRESS, .job = job->id};
    struct wire wire = wire_writer(&answer.tail);
    progress_transfer(&wire, &job->progress);
    link_send(client->link, &answer);
}

/* What a status shows as done is on disk, and so is never run again. */
static void on_status(struct client *client, const struct job *job)
{
    struct job_status status = {0};
    job_report(client->controller->model, job, &status);
    struct message answer = status_message(MESSAGE_STATUS, &status);
    job_status_clear(&status);
    records_answer(client, &answer);
}

static void signal_attempts(struct controller *controller, const struct message *request,
                            const struct idset *indices)
{
    for (const struct attempt *attempt = controller->model->attempts; attempt; attempt = attempt->hh.next)
        if ((request->step == EVERY_STEP || request->step == attempt->step->number) &&
            (idset_is_empty(indices) || idset_contains(indices, attempt->index)))
            agents_send(controller, attempt,
                        &(struct message){.type = MESSAGE_SIGNAL, .code = request->code});
}

static void on_cancel(struct client *client, const struct job *job, const struct message *request)
{
    struct controller *controller = client->controller;
    struct idset indices = {0};
    struct wire wire = message_reader(request);
    wire_idset(&wire, &indices);
    if (request->code)
        signal_attempts(controller, request, &indices);
    else
        controller_apply(controller,
                         &(struct model_event){.kind = EVENT_CANCEL,
                                               .job = job->id,
                                               .step = request->step == EVERY_STEP ? NO_STEP : request->step,
                                               .indices = &indices});
    idset_clear(&indices);
    if (request->code || request->step != EVERY_STEP)
        link_send(client->link, &(struct message){.type = MESSAGE_ACCEPTED, .job = job->id});
    else
        client->awaits_end = true;
}

/* A job whose command has been killed ends in a moment, and the asker then reads its store. */
static void on_origin(struct client *client, const struct job *job)
{
    if (job->is_abandoned || job->open_steps == 0)
        return;
    char *reason = xasprintf("job %" PRId64 " is still running: wait for it, or cancel it first", job->id);
    send_refusal_text(client->link, reason);
    free(reason);
}

static void on_job_message(struct client *client, struct job *job, struct message *message)
{
    struct controller *controller = client->controller;
    message->job = job->id;
    switch (message->type) {
    case MESSAGE_STOP:
        controller_stop(controller, message->code);
        break;
    case MESSAGE_SIGNAL:
    case MESSAGE_INPUT:
    case MESSAGE_WINDOW:
        agents_broadcast(controller, message);
        break;
    case MESSAGE_PROGRESS:
        on_progress(client, job);
        break;
    case MESSAGE_STATUS:
        on_status(client, job);
        break;
    case MESSAGE_CANCEL:
        on_cancel(client, job, message);
        break;
    case MESSAGE_ORIGIN:
        on_origin(client, job);
        break;
    case MESSAGE_LOGS:
        message->serial = client->number;
        records_ask(controller, message);
        break;
    default:
        break;
    }
}

/* A request that comes as the job ends gets no answer: its command finds the link closed, and asks the store.
 */
static void on_message(void *context, struct message *message)
{
    struct client *client = context;
    struct controller *controller = client->controller;
    if (client->is_foreign)
        return;
    if (message->type == MESSAGE_HELLO) {
        client->is_foreign = !check_hello(client->link, message);
    } else if (message->type == MESSAGE_SUBMIT && !controller->store) {
        on_submit(client, message);
    } else if (message->type == MESSAGE_WAIT) {
        client->awaits_end = true;
    } else if (message->type == MESSAGE_CREDIT) {
        controller->client_holds -= message->value;
        agents_credit(controller);
    } else if (controller->model->jobs) {
        on_job_message(client, controller->model->jobs, message);
    }
}

static void client_destroy(struct client *client)
{
    DL_DELETE(client->controller->clients, client);
    link_destroy(client->link);
    free(client);
}

static void on_closed(void *context)
{
    struct client *client = context;
    struct controller *controller = client->controller;
    /* An attached job does not outlive its command. */
    if (client == controller->attached) {
        controller->attached = NULL;
        controller->client_holds = 0;
        controller_stop(controller, SIGKILL);
        agents_credit(controller);
    }
    client_destroy(client);
}

struct client *controller_add_client(struct controller *controller, struct link *link)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct client *client = xcalloc(1, sizeof *client);
    client->controller = controller;
    client->link = link;
    client->number = ++controller->last_client;
    DL_APPEND(controller->clients, client);
    link_listen(link, &handler, client);
    return client;
}

void clients_destroy(struct controller *controller)
{
    struct client *client, *next;
    DL_FOREACH_SAFE (controller->clients, client, next) {
        link_flush(client->link, client == controller->attached ? -1 : LAST_ANSWER_MS);
        client_destroy(client);
    }
}
