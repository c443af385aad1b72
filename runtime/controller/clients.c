/* The controller's side of its links to commands. */
#include "runtime/controller/internal.h"

#include <signal.h>
#include <utlist.h>

/* Beyond this many, failures are left to the closing summary. */
#define MOST_NOTICES 20

static struct client *attached_to(const struct controller *controller, int64_t job)
{
    struct client *client;
    DL_SEARCH_SCALAR(controller->clients, client, job, job);
    return client;
}

static void send_notice(struct client *client, const char *text)
{
    struct message message = {.type = MESSAGE_NOTICE};
    buffer_append_text(&message.tail, text);
    link_send(client->link, &message);
}

bool clients_forward(struct controller *controller, struct message *message)
{
    struct client *client = attached_to(controller, message->job);
    if (client)
        link_send(client->link, message);
    return client;
}

void clients_tell_failure(struct controller *controller, const struct job *job, const char *text)
{
    struct client *client = attached_to(controller, job->id);
    if (!client || client->notices > MOST_NOTICES)
        return;
    send_notice(client, client->notices++ < MOST_NOTICES ? text : "further failures are left to the summary");
}

void clients_finish(struct controller *controller, const struct job *job)
{
    struct client *client = attached_to(controller, job->id);
    if (!client)
        return;
    struct job_status status = {0};
    job_report(job, &status);
    struct message message = {.type = MESSAGE_FINISHED};
    struct wire wire = wire_writer(&message.tail);
    job_status_transfer(&wire, &status);
    job_status_clear(&status);
    link_send(client->link, &message);
}

static void on_submit(struct client *client, const struct message *request)
{
    struct controller *controller = client->controller;
    struct job_spec spec = {0};
    struct strings refusal = {0};
    struct wire wire = message_reader(request);
    job_spec_transfer(&wire, &spec);
    struct message answer = {.type = MESSAGE_REFUSED};
    if (!wire_finish(&wire))
        strings_add(&refusal, "the job's description arrived damaged");
    else if (model_submit(controller->model, controller->last_job + 1, &spec, &refusal))
        answer = (struct message){.type = MESSAGE_ACCEPTED, .job = client->job = ++controller->last_job};
    wire = wire_writer(&answer.tail);
    wire_strings(&wire, &refusal);
    link_send(client->link, &answer);
    strings_clear(&refusal);
    job_spec_clear(&spec);
    controller_wake(controller);
}

static void on_progress(struct client *client)
{
    struct job *job = model_job(client->controller->model, client->job);
    if (!job)
        return;
    struct message answer = {.type = MESSAGE_PROGRESS};
    struct wire wire = wire_writer(&answer.tail);
    progress_transfer(&wire, &job->progress);
    link_send(client->link, &answer);
}

static void stop_job(struct client *client, int signal)
{
    controller_apply(client->controller,
                     &(struct model_event){.kind = EVENT_STOP_JOB, .job = client->job, .signal = signal});
}

static void on_message(void *context, struct message *message)
{
    struct client *client = context;
    switch (message->type) {
    case MESSAGE_SUBMIT:
        on_submit(client, message);
        break;
    case MESSAGE_STOP:
        stop_job(client, message->code);
        break;
    case MESSAGE_SIGNAL:
    case MESSAGE_INPUT:
    case MESSAGE_WINDOW:
        message->job = client->job;
        agents_broadcast(client->controller, message);
        break;
    case MESSAGE_PROGRESS:
        on_progress(client);
        break;
    case MESSAGE_CREDIT:
        agents_credit(client->controller, message->value);
        break;
    default:
        break;
    }
}

/* An attached job does not outlive its command. */
static void on_closed(void *context)
{
    struct client *client = context;
    stop_job(client, SIGKILL);
    agents_credit(client->controller, INT64_MAX);
    client_destroy(client);
}

void controller_add_client(struct controller *controller, struct link *link)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct client *client = xcalloc(1, sizeof *client);
    client->controller = controller;
    client->link = link;
    DL_APPEND(controller->clients, client);
    link_listen(link, &handler, client);
}

void client_destroy(struct client *client)
{
    DL_DELETE(client->controller->clients, client);
    link_destroy(client->link);
    free(client);
}
