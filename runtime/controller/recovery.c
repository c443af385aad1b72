/* Snapshots, and a new controller's way back to where the last one stood. */
#include "runtime/controller/recovery.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/controller/accounts.h"
#include "runtime/controller/admission.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/diary.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/tickets.h"

/* How long an attached command has to come back, before its job is ended. */
#define SUBMITTERS_MS 60000

static void transfer_own(struct wire *wire, struct controller *controller)
{
    struct buffer secret = {0};
    if (!wire_is_reading(wire))
        buffer_append_text(&secret, controller->secret.text);
    wire_buffer(wire, &secret);
    memcpy(controller->secret.text, buffer_text(&secret),
           MIN(secret.length, sizeof controller->secret.text - 1));
    buffer_clear(&secret);
    settings_transfer(wire, &controller->settings);
    tickets_transfer(wire, controller);
    bursts_transfer(wire, controller);
    accounts_transfer(wire, controller);
    wire_bool(wire, &controller->has_resized);
    wire_int64(wire, &controller->settings_version);
    wire_int64(wire, &controller->next_node_id);
    wire_idset(wire, &controller->dismissed);
    wire_int64(wire, &controller->last_job);
    /* Entries mean what they did under the options that the instance was founded with. */
    wire_int64(wire, &controller->setup.first_nodes);
    wire_int64(wire, &controller->first_nodes_missing);
    wire_bool(wire, &controller->is_ready);
    wire_bool(wire, &controller->is_behind);
    wire_bool(wire, &controller->is_shutting_down);
    wire_int(wire, &controller->shutdown_signal);
    WIRE_BOUNDED(wire, controller->token_count, INT64_MAX);
    for (size_t i = 0; i < RECENT_TOKENS; i++)
        wire_int64(wire, &controller->recent_tokens[i]);
}

static void transfer_peer(struct wire *wire, struct agent_peer *peer)
{
    wire_int64(wire, &peer->applied);
    wire_int64(wire, &peer->offset);
    wire_int64(wire, &peer->joined_ms);
}

static void transfer_charge(struct wire *wire, struct charge *charge)
{
    wire_int64(wire, &charge->run);
    /* What was under way with the store has to be done again. */
    enum phase phase = charge->phase == PHASE_STORING ? PHASE_FINISHED : MIN(charge->phase, PHASE_STORED);
    WIRE_BOUNDED(wire, phase, PHASE_COUNT);
    wire_bool(wire, &charge->is_attached);
    wire_bool(wire, &charge->is_direct);
    wire_bool(wire, &charge->is_released);
    wire_int64(wire, &charge->window);
    wire_idset(wire, &charge->chronicled_nodes);
    if (phase > PHASE_RUNNING)
        job_status_transfer(wire, &charge->outcome);
    if (!wire_is_reading(wire))
        return;
    charge->phase = phase == PHASE_STORED && !charge->controller->store ? PHASE_ENDED : phase;
    charge->job = phase == PHASE_RUNNING ? model_job(charge->controller->model, charge->id) : NULL;
    wire_check(wire, charge->job || phase > PHASE_RUNNING);
}

void snapshot_write(struct controller *controller, struct buffer *out)
{
    struct message entry = {.type = ENTRY_SNAPSHOT, .number = HASH_COUNT(controller->charges)};
    struct wire wire = wire_writer(&entry.tail);
    transfer_own(&wire, controller);
    model_transfer(&wire, controller->model);
    for (const struct node *node = controller->model->nodes; node; node = node->hh.next)
        transfer_peer(&wire, peer_find(controller, node->id));
    for (struct charge *charge = controller->charges; charge; charge = charge->hh.next) {
        wire_int64(&wire, &charge->token);
        wire_int64(&wire, &charge->id);
        transfer_charge(&wire, charge);
    }
    frame_encode(&entry, out);
    buffer_clear(&entry.tail);
}

static bool snapshot_read(struct controller *controller, const struct message *entry)
{
    struct wire wire = message_reader(entry);
    transfer_own(&wire, controller);
    model_transfer(&wire, controller->model);
    for (struct node *node = controller->model->nodes; node && !wire.failed; node = node->hh.next)
        transfer_peer(&wire, peer_create(controller, node));
    for (int64_t i = 0; i < entry->number && !wire.failed; i++) {
        int64_t token = 0;
        int64_t id = 0;
        wire_int64(&wire, &token);
        wire_int64(&wire, &id);
        if (id <= 0)
            return false;
        struct charge *charge = charge_create(controller, token);
        charge_name(charge, id);
        transfer_charge(&wire, charge);
    }
    return entry->type == ENTRY_SNAPSHOT && wire_finish(&wire);
}

static bool replay(struct controller *controller, const struct buffer *past)
{
    bool makes_sense = true;
    controller->is_replaying = true;
    for (size_t at = 0; makes_sense && at < past->length;) {
        struct message entry = {0};
        ssize_t length = frame_decode(past->data + at, past->length - at, &entry);
        makes_sense = length > 0 && (at == 0 ? snapshot_read : entry_apply)(controller, &entry);
        controller->snapshot_size = at == 0 ? (size_t)length : controller->snapshot_size;
        at += (size_t)length;
        buffer_clear(&entry.tail);
    }
    controller->is_replaying = false;
    return makes_sense;
}

void recovery_node_is_back(struct agent_peer *peer)
{
    if (!peer->is_absent)
        return;
    peer->is_absent = false;
    if (--peer->controller->absent == 0)
        charges_review(peer->controller);
    controller_wake(peer->controller);
}

static void on_absence_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    for (struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer->is_absent && !peer->link)
            peer_lose(peer, SIGKILL);
}

void controller_expect_nobody(struct controller *controller)
{
    controller->awaits_submitters = false;
    charges_review(controller);
}

static void on_submitters_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    controller_expect_nobody(context);
}

static void await_nodes(struct controller *controller)
{
    for (struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next) {
        if (peer->node->state == NODE_LOST) {
            peer_await_clearing(peer);
            continue;
        }
        model_reach(controller->model, peer->node, false);
        peer->is_absent = true;
        controller->absent++;
    }
    controller->absence_over = must(evtimer_new(controller->base, on_absence_over, controller));
    timer_set(controller->absence_over, controller->settings.timing.node_timeout_ms);
}

static void take_up(struct charge *charge)
{
    struct controller *controller = charge->controller;
    if (charge->phase >= PHASE_STORED)
        return;
    if (charge->phase == PHASE_BEGINNING || charge->beginning.length > 0)
        admission_begin(charge);
    else if (controller->store)
        store_ask(controller,
                  &(struct message){.type = RECORD_ADOPT, .job = charge->id, .number = charge->run});
    buffer_append(&controller->batch, buffer_text(&charge->replayed), charge->replayed.length);
    buffer_clear(&charge->replayed);
}

int recover(struct controller *controller, struct error *error)
{
    const struct controller_setup *setup = &controller->setup;
    if (!replay(controller, setup->past))
        return error_set(error, "the controller's journal makes no sense");
    controller->model->may_grow = setup->may_grow;
    /* The monotonic clock starts again with the machine. */
    controller->clock_offset = MAX(controller->model->now_ms - now_ms(), 0);
    diary_resume(controller);
    controller_adopt_settings(controller);
    await_nodes(controller);
    controller->awaits_submitters = true;
    controller->submitters_over = must(evtimer_new(controller->base, on_submitters_over, controller));
    timer_set(controller->submitters_over, SUBMITTERS_MS);
    for (struct charge *charge = controller->charges; charge; charge = charge->hh.next)
        take_up(charge);
    controller->awaits_commit = setup->recovery != RECOVERY_RESTART || controller->is_behind;
    commit_now(controller);
    charges_review(controller);
    controller_wake(controller);
    return 0;
}
