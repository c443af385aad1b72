/* The controller's side of its link to the store. Without a store, a commit is done as soon as it is begun.
 */
#include "runtime/controller/commits.h"

#include <signal.h>
#include <stdlib.h>

#include "runtime/controller/admission.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/clients.h"
#include "runtime/controller/diary.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/visits.h"

/* The longest that anything waits for the disk when nobody asks. */
#define COMMIT_MS 100
#define BATCH_BYTES (256 << 10)

static void send_batch(struct controller *controller)
{
    if (controller->batch.length == 0)
        return;
    link_send(controller->store, &(struct message){.type = RECORD_BATCH, .tail = controller->batch});
    controller->batch = (struct buffer){0};
}

void store_ask(struct controller *controller, struct message *request)
{
    send_batch(controller);
    link_send(controller->store, request);
}

void records_add(struct charge *charge, struct message *record)
{
    struct controller *controller = charge->controller;
    if (!controller->store || charge->store_failure)
        return;
    record->job = charge->id;
    frame_encode(record, controller->is_replaying ? &charge->replayed : &controller->batch);
    if (controller->batch.length >= BATCH_BYTES)
        send_batch(controller);
    commit_soon(controller);
}

void commit_soon(struct controller *controller)
{
    if (!controller->commit_is_set && !controller->is_committing)
        timer_set(controller->commit, COMMIT_MS);
    controller->commit_is_set = true;
}

void commit_now(struct controller *controller)
{
    controller->commit_is_set = controller->commit_is_urgent = true;
    if (!controller->is_committing)
        timer_set(controller->commit, 0);
}

void commit_then(struct controller *controller, struct sequel sequel)
{
    *ARRAY_PUSH(controller->next.items, controller->next.count) = sequel;
    commit_soon(controller);
}

void commit_and_answer(struct client *client, struct message *answer)
{
    struct controller *controller = client->controller;
    if (!controller->store || (controller->stall && answer->type == MESSAGE_STATUS)) {
        link_send(client->link, answer);
        return;
    }
    commit_then(controller, (struct sequel){SEQUEL_ANSWER, .number = client->number, .message = *answer});
    answer->tail = (struct buffer){0};
    commit_now(controller);
}

/* A sequel stands for all of its node's reports, or output, up to the start of the commit. */
static void mark(const struct controller *controller, struct sequel *sequel)
{
    struct agent_peer *peer = peer_by_incarnation(controller, sequel->incarnation);
    struct visit *visit = peer ? visit_find(peer, sequel->job) : NULL;
    if (peer && sequel->kind == SEQUEL_REPORTS)
        sequel->number = peer->marked = peer->applied;
    else if (visit && sequel->kind == SEQUEL_OUTPUT)
        sequel->number = visit->marked = visit->received;
}

void sequel_answer(const struct controller *controller, struct sequel *sequel)
{
    const struct client *client = client_find(controller, sequel->number);
    struct agent_peer *peer =
        sequel->number == 0 ? peer_by_incarnation(controller, sequel->incarnation) : NULL;
    if (client)
        link_send(client->link, &sequel->message);
    else if (peer)
        peer_send(peer, &sequel->message);
}

static void follow(struct controller *controller, struct sequel *sequel)
{
    struct agent_peer *peer = peer_by_incarnation(controller, sequel->incarnation);
    struct visit *visit = peer ? visit_find(peer, sequel->job) : NULL;
    struct charge *charge = charge_find(controller, sequel->job);
    if (sequel->kind == SEQUEL_REPORTS && peer && peer->link) {
        link_send(peer->link, &(struct message){.type = MESSAGE_STORED, .number = sequel->number});
    } else if (sequel->kind == SEQUEL_OUTPUT && visit) {
        visit->stored = sequel->number;
        visit_credit(visit);
    } else if (sequel->kind == SEQUEL_ANSWER) {
        sequel_answer(controller, sequel);
    } else if (sequel->kind == SEQUEL_LEAVE && peer) {
        peer->node->is_detained = false;
    } else if (sequel->kind == SEQUEL_BURST) {
        bursts_stored(controller, sequel->number);
    } else if (sequel->kind == SEQUEL_END && charge && charge->phase == PHASE_STORING) {
        charge_enact(charge, ENTRY_STORED, 0);
        charge_review(charge);
    }
}

static void sequels_clear(struct sequels *sequels)
{
    for (size_t i = 0; i < sequels->count; i++)
        buffer_clear(&sequels->items[i].message.tail);
    free(sequels->items);
    *sequels = (struct sequels){0};
}

static void on_committed(struct controller *controller)
{
    diary_committed(controller);
    for (size_t i = 0; i < controller->committing.count; i++)
        follow(controller, &controller->committing.items[i]);
    sequels_clear(&controller->committing);
    controller->is_committing = controller->awaits_commit = false;
    if (controller->commit_is_set)
        timer_set(controller->commit, controller->commit_is_urgent ? 0 : COMMIT_MS);
    controller_wake(controller);
}

static void on_commit_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    struct message commit = {.type = RECORD_COMMIT};
    controller->is_committing = true;
    diary_commit(controller, &commit);
    controller->commit_is_set = controller->commit_is_urgent = false;
    controller->committing = controller->next;
    controller->next = (struct sequels){0};
    for (size_t i = 0; i < controller->committing.count; i++)
        mark(controller, &controller->committing.items[i]);
    if (controller->store)
        store_ask(controller, &commit);
    else
        on_committed(controller);
    buffer_clear(&commit.tail);
}

/* The user can still see how things stand. */
static void answer_statuses(const struct controller *controller, struct sequels *sequels)
{
    for (struct sequel *sequel = sequels->items; sequel < sequels->items + sequels->count; sequel++) {
        struct client *client = client_find(controller, sequel->number);
        if (sequel->kind == SEQUEL_ANSWER && sequel->message.type == MESSAGE_STATUS && client) {
            link_send(client->link, &(struct message){.type = MESSAGE_ASK_AGAIN});
            sequel->number = 0;
        }
    }
}

static void on_stalled(struct controller *controller, const struct buffer *why)
{
    bool was_stalled = controller->stall;
    free(controller->stall);
    controller->stall =
        why->length ? xasprintf("%s: nothing new starts until there is room", why->data) : NULL;
    if (was_stalled != (controller->stall != NULL))
        charges_tell(controller, controller->stall ? controller->stall : "the store can be written again");
    if (controller->stall) {
        answer_statuses(controller, &controller->committing);
        answer_statuses(controller, &controller->next);
    }
    charges_review(controller);
    controller_wake(controller);
}

/* With job 0, the instance itself has been taken over or removed. */
static void on_failed(struct controller *controller, int64_t job, const char *why)
{
    struct charge *charge, *next;
    HASH_ITER (hh, controller->charges, charge, next)
        if (job == 0 || charge->id == job)
            charge_lose_store(charge, why);
    if (job != 0)
        return;
    char *text =
        xasprintf("the instance ends, because its state folder was moved, removed or taken over: %s", why);
    if (controller->setup.hooks.log)
        controller->setup.hooks.log(controller->setup.context, text, false);
    free(text);
    controller_shut_down(controller, SIGTERM);
}

static void on_message(void *context, struct message *message)
{
    struct controller *controller = context;
    struct charge *charge = charge_by_token(controller, message->serial);
    struct client *client = client_find(controller, message->serial);
    if (message->type == RECORD_COMMIT) {
        on_committed(controller);
    } else if (message->type == RECORD_STALLED) {
        on_stalled(controller, &message->tail);
    } else if (message->type == RECORD_FAILED) {
        on_failed(controller, message->job, buffer_text(&message->tail));
    } else if (charge && charge->phase >= PHASE_ENDING) {
        charge->phase = message->type == RECORD_BEGIN ? charge->phase : PHASE_ENDED;
        charge_review(charge);
    } else if (charge) {
        admission_hear(charge, message);
    } else if (client) {
        link_send(client->link, message);
    }
}

/* Its thread ends only after this link does. */
static void on_closed(void *context)
{
    (void)context;
}

void commits_start(struct controller *controller)
{
    static const struct link_handler handler = {on_message, on_closed};
    controller->commit = must(evtimer_new(controller->base, on_commit_due, controller));
    controller->store = controller->setup.store;
    if (controller->store)
        link_listen(controller->store, &handler, controller);
}

void commits_stop(struct controller *controller)
{
    link_destroy(controller->store);
    event_free(controller->commit);
    buffer_clear(&controller->batch);
    sequels_clear(&controller->next);
    sequels_clear(&controller->committing);
    free(controller->stall);
}
