/* The controller's side of its link to the store. Without a store, nothing is recorded and nothing waits. */
#include "runtime/controller/internal.h"

#include <signal.h>

#include "runtime/base/loop.h"

/* Records gather for this long, so that the store's thread is not woken for every index. */
#define BATCH_MS 50
#define BATCH_BYTES (OUTPUT_WINDOW / 4)

static bool is_recording(const struct controller *controller)
{
    return controller->store && !controller->store_failure;
}

static void send_batch(struct controller *controller)
{
    if (controller->batch.tail.length == 0)
        return;
    evtimer_del(controller->batch_due);
    controller->batch.type = RECORD_BATCH;
    link_send(controller->store, &controller->batch);
    controller->batch.value = 0;
}

static void on_batch_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    send_batch(context);
}

void records_add(struct controller *controller, const struct message *record)
{
    if (!is_recording(controller))
        return;
    struct message *batch = &controller->batch;
    if (batch->tail.length == 0)
        timer_set(controller->batch_due, BATCH_MS);
    frame_encode(record, &batch->tail);
    if (record->type == RECORD_OUTPUT) {
        batch->value += output_cost(record);
        controller->store_holds += output_cost(record);
    }
    if (batch->tail.length >= BATCH_BYTES || batch->value >= BATCH_BYTES)
        send_batch(controller);
}

void records_attempt(struct controller *controller, const struct attempt *attempt, enum state state)
{
    records_add(controller, &(struct message){.type = RECORD_ATTEMPT,
                                              .step = attempt->step->number,
                                              .index = attempt->index,
                                              .value = attempt->number,
                                              .rank = (int)state,
                                              .code = attempt->exit_code});
}

void records_step(struct controller *controller, const struct step *step)
{
    struct step_status status = {0};
    step_report(step, &status);
    struct message record = {.type = RECORD_STEP, .step = step->number};
    struct wire wire = wire_writer(&record.tail);
    step_status_transfer(&wire, &status);
    records_add(controller, &record);
    buffer_clear(&record.tail);
    step_status_clear(&status);
}

void records_ask(struct controller *controller, struct message *request)
{
    send_batch(controller);
    link_send(controller->store, request);
}

void records_answer(struct client *client, struct message *answer)
{
    struct controller *controller = client->controller;
    if (!controller->store) {
        link_send(client->link, answer);
        return;
    }
    struct message sync = {.type = RECORD_SYNC, .serial = client->number};
    frame_encode(answer, &sync.tail);
    buffer_clear(&answer->tail);
    records_ask(controller, &sync);
}

void records_finish(struct controller *controller)
{
    if (!is_recording(controller)) {
        clients_finish(controller);
        return;
    }
    struct message record = status_message(RECORD_STATUS, &controller->outcome);
    records_add(controller, &record);
    buffer_clear(&record.tail);
    records_ask(controller, &(struct message){.type = RECORD_SYNC});
}

/* Work that cannot be recorded would be lost, so the job stops, and can be resumed. */
static void on_failure(struct controller *controller, const char *why)
{
    if (controller->store_failure)
        return;
    controller->store_failure = xstrdup(why);
    controller->store_holds = 0;
    agents_credit(controller);
    if (controller->outcome.name)
        clients_finish(controller);
    else
        controller_stop(controller, SIGTERM);
}

static void on_message(void *context, struct message *message)
{
    struct controller *controller = context;
    struct client *client = client_find(controller, message->serial);
    struct message answer;
    if (message->type == RECORD_FAILED) {
        on_failure(controller, buffer_text(&message->tail));
    } else if (message->type == MESSAGE_CREDIT) {
        controller->store_holds -= controller->store_failure ? 0 : message->value;
        agents_credit(controller);
    } else if (message->type == RECORD_SYNC && message->serial == 0) {
        clients_finish(controller);
    } else if (client && message->type != RECORD_SYNC) {
        link_send(client->link, message);
    } else if (client && frame_decode(message->tail.data, message->tail.length, &answer) > 0) {
        link_send(client->link, &answer);
    }
}

static void on_closed(void *context)
{
    on_failure(context, "the store has stopped");
}

void controller_use_store(struct controller *controller, struct link *link)
{
    static const struct link_handler handler = {on_message, on_closed};
    controller->store = link;
    controller->batch_due = must(evtimer_new(controller->base, on_batch_due, controller));
    link_listen(link, &handler, controller);
}

void controller_leave_store(struct controller *controller)
{
    link_destroy(controller->store);
    event_close(controller->batch_due);
    buffer_clear(&controller->batch.tail);
    controller->store = NULL;
    controller->batch_due = NULL;
}
