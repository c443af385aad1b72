/* A job's way from its launch to being forgotten. Its store is given up before anyone hears that a workflow
 * has ended, so that they can resume it at once. */
#include "runtime/controller/charges.h"

#include <signal.h>
#include <stdlib.h>

#include "runtime/controller/admission.h"
#include "runtime/controller/chronicle.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/visits.h"

#define LAST_CALL_MS 2000

struct charge *charge_create(struct controller *controller, int64_t token)
{
    struct charge *charge = xcalloc(1, sizeof *charge);
    charge->controller = controller;
    charge->token = token;
    HASH_ADD(by_token, controller->tokens, token, sizeof charge->token, charge);
    return charge;
}

void charge_name(struct charge *charge, int64_t id)
{
    charge->id = id;
    HASH_ADD(hh, charge->controller->charges, id, sizeof charge->id, charge);
}

struct charge *charge_find(const struct controller *controller, int64_t id)
{
    struct charge *charge;
    HASH_FIND(hh, controller->charges, &id, sizeof id, charge);
    return charge;
}

struct charge *charge_by_token(const struct controller *controller, int64_t token)
{
    struct charge *charge;
    HASH_FIND(by_token, controller->tokens, &token, sizeof token, charge);
    return charge;
}

void charge_destroy(struct charge *charge)
{
    struct controller *controller = charge->controller;
    if (charge->job && charge->phase < PHASE_RUNNING)
        model_withdraw(controller->model, charge->job);
    if (charge->submitter)
        charge->submitter->charge = NULL;
    while (charge->visits)
        visit_destroy(charge->visits);
    if (charge->id)
        HASH_DELETE(hh, controller->charges, charge);
    HASH_DELETE(by_token, controller->tokens, charge);
    admission_destroy(charge->admission);
    job_status_clear(&charge->outcome);
    idset_clear(&charge->chronicled_nodes);
    slice_plan_clear(&charge->slice);
    buffer_clear(&charge->beginning);
    buffer_clear(&charge->replayed);
    queue_clear(&charge->unheard);
    event_close(charge->patience);
    free(charge->store_failure);
    free(charge);
}

void charge_enact(const struct charge *charge, int type, int code)
{
    enact(charge->controller, &(struct message){.type = type, .job = charge->id, .code = code});
}

static void credit_all(const struct charge *charge)
{
    for (struct visit *visit = charge->visits; visit; visit = visit->next)
        visit_credit(visit);
}

static void apply_stop(const struct charge *charge, int signal)
{
    model_apply(charge->controller->model,
                &(struct model_event){.kind = EVENT_STOP_JOB, .job = charge->id, .signal = signal});
    credit_all(charge);
}

static void apply_cancel(const struct charge *charge, const struct message *request)
{
    struct controller *controller = charge->controller;
    controller->recent_tokens[controller->token_count++ % RECENT_TOKENS] = request->serial;
    struct idset indices = {0};
    struct wire wire = message_reader(request);
    wire_idset(&wire, &indices);
    for (size_t i = 0; request->code && charge->job && i < charge->job->spec.step_count; i++)
        for (const struct attempt *attempt = charge->job->steps[i].attempts; attempt; attempt = attempt->next)
            if ((request->step == EVERY_STEP || (size_t)request->step == i) &&
                (idset_is_empty(&indices) || idset_contains(&indices, attempt->index)))
                orders_send(controller, attempt,
                            &(struct message){.type = MESSAGE_SIGNAL, .code = request->code});
    if (!request->code)
        model_apply(controller->model,
                    &(struct model_event){.kind = EVENT_CANCEL,
                                          .job = charge->id,
                                          .step = request->step == EVERY_STEP ? NO_STEP : request->step,
                                          .indices = &indices});
    idset_clear(&indices);
    credit_all(charge);
}

void charges_stop_doubtful(struct controller *controller)
{
    for (struct charge *charge = controller->charges; charge; charge = charge->hh.next) {
        if (!charge->is_direct || !charge->job || charge->job->steps->attempts)
            continue;
        if (charge->phase == PHASE_RUNNING)
            apply_stop(charge, SIGTERM);
        else
            charge->stop_signal = SIGTERM;
        charge_tell(charge, "the controller's machine went down, and how far this launch came is not known");
    }
}

bool charges_apply(struct controller *controller, const struct message *entry)
{
    struct charge *charge = charge_find(controller, entry->job);
    switch (charge ? entry->type : 0) {
    case ENTRY_LAUNCH:
        if (charge->phase != PHASE_BEGINNING)
            return false;
        model_launch(controller->model, charge->job, charge->id);
        charge->phase = PHASE_RUNNING;
        chronicle_launch(charge);
        if (entry->code)
            apply_stop(charge, entry->code);
        return true;
    case MESSAGE_STOP:
        apply_stop(charge, entry->code);
        return true;
    case MESSAGE_CANCEL:
        apply_cancel(charge, entry);
        return true;
    case ENTRY_RELEASE:
        charge->is_released = true;
        queue_clear(&charge->unheard);
        /* An attached job does not outlive its command. */
        if (charge->is_attached)
            apply_stop(charge, SIGKILL);
        return true;
    case ENTRY_STORED:
        charge->phase = PHASE_STORED;
        return true;
    case ENTRY_FORGET:
        visits_send(charge, &(struct message){.type = MESSAGE_FORGET});
        charge_destroy(charge);
        return true;
    default:
        return false;
    }
}

void charge_send(struct charge *charge, struct message *message)
{
    /* After the machine's crash, a job may have output before it is accepted again. */
    bool must_queue = charge->phase == PHASE_BEGINNING && charge->unheard.first;
    if (charge->is_attached && charge->submitter && !must_queue)
        link_send(charge->submitter->link, message);
    else if (charge->is_attached && !charge->is_released)
        queue_add(&charge->unheard, message);
    buffer_clear(&message->tail);
}

void charge_tell(struct charge *charge, const char *text)
{
    struct message notice = {.type = MESSAGE_NOTICE};
    buffer_append_text(&notice.tail, text);
    charge_send(charge, &notice);
}

void charges_tell(struct controller *controller, const char *text)
{
    for (struct charge *charge = controller->charges; charge; charge = charge->hh.next)
        charge_tell(charge, text);
}

void charge_stop(struct charge *charge, int signal)
{
    if (signal == SIGKILL)
        nodes_hurry(charge->controller);
    if (charge->phase == PHASE_RUNNING)
        charge_enact(charge, MESSAGE_STOP, signal);
    else
        charge->stop_signal = signal;
}

/* Work that cannot be recorded would be lost, so the job stops, and can be resumed. */
void charge_lose_store(struct charge *charge, const char *why)
{
    if (charge->store_failure || charge->phase >= PHASE_STORED)
        return;
    charge->store_failure = xstrdup(why);
    charge_stop(charge, SIGTERM);
    charge_review(charge);
}

/* A direct launch has nothing to resume, and so does not wait for the disk. */
bool charge_outcome_is_public(const struct charge *charge)
{
    return charge->phase == PHASE_ENDED || (charge->is_direct && charge->phase >= PHASE_STORING);
}

static void record_outcome(struct charge *charge)
{
    struct controller *controller = charge->controller;
    charge->phase = controller->store ? PHASE_STORING : PHASE_ENDED;
    if (!controller->store)
        return;
    struct message record = status_message(RECORD_STATUS, &charge->outcome);
    records_add(charge, &record);
    buffer_clear(&record.tail);
    commit_then(controller, (struct sequel){SEQUEL_END, .job = charge->id});
    if (!charge->is_direct || controller->is_shutting_down)
        commit_now(controller);
}

static void end_unstored(struct charge *charge, const char *why)
{
    struct job_status *outcome = &charge->outcome;
    strings_clear(&outcome->verdict);
    strings_add(&outcome->verdict, why);
    strings_add(&outcome->verdict, "the last moments' work was not stored: \"muster status\" shows what was");
    outcome->state = STATE_INTERRUPTED;
    outcome->exit_code = EXIT_MUSTER;
    store_ask(charge->controller, &(struct message){.type = RECORD_END, .job = charge->id});
    charge->phase = PHASE_ENDED;
}

/* A node that is not back yet may hold output that the last controller never got to the submitter. */
static bool may_get_more_output(const struct controller *controller)
{
    return controller->absent > 0 && controller->shutdown_signal != SIGKILL;
}

static void announce(struct charge *charge)
{
    for (struct client *client = charge->controller->clients; client; client = client->hh.next) {
        if (client->awaited_job != charge->id ||
            (client == charge->submitter && may_get_more_output(charge->controller)))
            continue;
        struct message message = status_message(MESSAGE_FINISHED, &charge->outcome);
        link_send(client->link, &message);
        client->awaited_job = 0;
    }
}

void charge_review(struct charge *charge)
{
    struct controller *controller = charge->controller;
    if (charge->phase < PHASE_RUNNING)
        return;
    if (!charge->submitter && !charge->is_released && !controller->awaits_submitters)
        charge_enact(charge, ENTRY_RELEASE, 0);
    visits_watch_submitter(charge);
    if (charge->phase == PHASE_FINISHED && !may_get_more_output(controller))
        record_outcome(charge);
    bool is_hurried = charge->stop_signal || controller->shutdown_signal;
    if (charge->phase == PHASE_STORING && (charge->store_failure || (controller->stall && is_hurried)))
        end_unstored(charge, charge->store_failure ? charge->store_failure : controller->stall);
    if (charge->phase == PHASE_STORED) {
        charge->phase = PHASE_ENDING;
        store_ask(controller,
                  &(struct message){.type = RECORD_END, .job = charge->id, .serial = charge->token});
    }
    if (charge_outcome_is_public(charge))
        announce(charge);
    if (charge->phase == PHASE_ENDED && charge->is_released)
        charge_enact(charge, ENTRY_FORGET, 0);
    else if (charge->phase == PHASE_ENDED)
        controller_wake(controller);
}

void charges_review(struct controller *controller)
{
    struct charge *charge, *next;
    HASH_ITER (hh, controller->charges, charge, next)
        charge_review(charge);
}

static void on_last_call(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    /* A private instance's command is the only one that waits for its end, and may be working through its
     * output. */
    struct charge *charge, *next;
    HASH_ITER (hh, controller->charges, charge, next)
        if (charge->submitter && controller->setup.copies_journal)
            charge_enact(charge, ENTRY_FORGET, 0);
    controller_expect_nobody(controller);
}

void charges_call_last(struct controller *controller)
{
    if (controller->last_call || !controller->tokens || may_get_more_output(controller))
        return;
    for (const struct charge *charge = controller->tokens; charge; charge = charge->by_token.next)
        if (charge->phase != PHASE_ENDED)
            return;
    controller->last_call = must(evtimer_new(controller->base, on_last_call, controller));
    timer_set(controller->last_call, LAST_CALL_MS);
}
