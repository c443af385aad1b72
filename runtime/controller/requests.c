/* What commands ask of the controller. */
#include "runtime/controller/requests.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/controller/accounts.h"
#include "runtime/controller/admission.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/configure.h"
#include "runtime/controller/joining.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/overviews.h"
#include "runtime/controller/resizes.h"
#include "runtime/controller/tickets.h"
#include "runtime/controller/visits.h"
#include "runtime/controller/worlds.h"

static void on_progress(const struct client *client, struct job *job)
{
    struct message answer = {.type = MESSAGE_PROGRESS, .job = job->id};
    struct wire wire = wire_writer(&answer.tail);
    progress_transfer(&wire, &job->progress);
    link_send(client->link, &answer);
}

static void on_credit(const struct charge *charge, const struct message *credit)
{
    const struct agent_peer *peer = peer_by_incarnation(charge->controller, credit->node);
    struct visit *visit = peer ? visit_find(peer, charge->id) : NULL;
    if (!visit)
        return;
    visit->taken = MAX(visit->taken, credit->number);
    visit_credit(visit);
}

/* Returns whether it is one of the messages of a command that stays with its job. */
static bool serve_submitter(struct client *client, struct charge *charge, struct message *message)
{
    switch (message->type) {
    case MESSAGE_STOP:
        charge_stop(charge, message->code);
        charge_review(charge);
        break;
    case MESSAGE_SIGNAL:
        charge->is_suspended = message->code == SIGSTOP || (charge->is_suspended && message->code != SIGCONT);
        visits_send(charge, message);
        visits_watch_submitter(charge);
        break;
    case MESSAGE_WINDOW:
        visits_send(charge, message);
        break;
    case MESSAGE_INPUT:
        visits_input(charge, message);
        break;
    case MESSAGE_FENCE:
    case MESSAGE_PEER:
    case MESSAGE_SAY_AGAIN:
        worlds_hear_from_afar(charge, message);
        break;
    case MESSAGE_CREDIT:
        on_credit(charge, message);
        break;
    case MESSAGE_PROGRESS:
        if (charge->job)
            on_progress(client, charge->job);
        break;
    default:
        return false;
    }
    return true;
}

static bool is_all_waiting(const struct job_status *status)
{
    for (size_t i = 0; i < status->step_count; i++)
        if (status->steps[i].state != STATE_WAITING)
            return false;
    return status->state == STATE_WAITING;
}

/* What a status shows as done is on disk, and so is never run again. A job that has only queued shows nothing
 * that could be lost, so a list of thousands does not cost a commit for each. */
static void on_status(struct client *client, struct charge *charge)
{
    struct controller *controller = client->controller;
    struct job_status status = {0};
    if (charge->job) {
        job_report(controller->model, charge->job, &status);
        status.id = charge->id;
        if (controller->stall)
            strings_add(&status.verdict, controller->stall);
        bursts_explain(controller, &status.verdict);
    }
    struct message answer = status_message(MESSAGE_STATUS, charge->job ? &status : &charge->outcome);
    if (charge->job && is_all_waiting(&status))
        link_send(client->link, &answer);
    else
        commit_and_answer(client, &answer);
    job_status_clear(&status);
}

static bool is_recent(const struct controller *controller, int64_t token)
{
    for (size_t i = 0; i < RECENT_TOKENS; i++)
        if (controller->recent_tokens[i] == token)
            return true;
    return false;
}

static void on_wait(struct client *client, struct charge *charge)
{
    client->awaited_job = charge->id;
    charge_review(charge);
}

static void on_cancel(struct client *client, struct charge *charge, const struct message *request)
{
    if (!is_recent(client->controller, request->serial))
        enact(client->controller, request);
    struct message answer = {.type = MESSAGE_ACCEPTED, .job = charge->id};
    if (request->code || request->step != EVERY_STEP)
        client->controller->stall ? link_send(client->link, &answer) : commit_and_answer(client, &answer);
    else
        on_wait(client, charge);
}

/* Between the moments at which a job is wholly the controller's and wholly its store's, the asker comes
 * again. */
static void serve_job(struct client *client, struct message *request)
{
    struct controller *controller = client->controller;
    struct charge *charge = charge_find(controller, request->job);
    /* A crash between a claim and the journal leaves a job that is the instance's in name only. */
    if (!charge && controller->store && !admission_is_claiming(controller, request->job))
        store_ask(controller, &(struct message){.type = RECORD_END, .job = request->job});
    bool is_here = charge && charge->phase >= PHASE_RUNNING && charge->phase < PHASE_STORED;
    /* Its end is told only once all of its output can be read. */
    if (is_here && request->type == MESSAGE_STATUS &&
        (charge->phase != PHASE_FINISHED || controller->stall)) {
        on_status(client, charge);
    } else if (is_here && request->type == MESSAGE_WAIT) {
        on_wait(client, charge);
    } else if (is_here && request->type == MESSAGE_CANCEL) {
        on_cancel(client, charge, request);
    } else if (is_here && request->type == MESSAGE_LIVE_USAGE) {
        accounts_survey(client, charge);
    } else if (is_here && is_for_store(request->type) && controller->store) {
        request->serial = client->number;
        store_ask(controller, request);
    } else if (is_here && request->type == MESSAGE_ORIGIN && charge->job && !charge->job->is_abandoned) {
        send_refusal_text(client->link, "job %" PRId64 " is still running: wait for it, or cancel it first",
                          charge->id);
    } else {
        link_send(client->link, &(struct message){.type = MESSAGE_ASK_AGAIN});
    }
}

static void on_shut_down(const struct client *client, enum shutdown how)
{
    struct controller *controller = client->controller;
    struct idset jobs = {0};
    for (const struct charge *charge = controller->charges; charge; charge = charge->hh.next)
        if (charge->job)
            idset_add(&jobs, charge->id);
    char *ids = idset_brief(&jobs, 60);
    if (how == SHUTDOWN_IF_IDLE && !idset_is_empty(&jobs)) {
        send_refusal_text(client->link,
                          "jobs are still running (%s): add --wait to let them finish, or --cancel", ids);
    } else {
        controller_shut_down(controller, how == SHUTDOWN_CANCEL ? SIGINT : 0);
        link_send(client->link, &(struct message){.type = MESSAGE_ACCEPTED});
    }
    free(ids);
    idset_clear(&jobs);
}

/* Ids in a range that no node has are passed over, so that a group with gaps can be named simply. */
static void on_drain(struct client *client, const struct message *request)
{
    struct controller *controller = client->controller;
    struct idset ids = {0};
    struct wire wire = message_reader(request);
    wire_idset(&wire, &ids);
    bool was_done = is_recent(controller, request->serial);
    bool has_any = was_done;
    for (const struct agent_peer *peer = controller->peers; peer && !was_done; peer = peer->hh.next) {
        if (idset_contains(&ids, peer->id)) {
            has_any = true;
            peer_drain(peer);
        }
    }
    idset_clear(&ids);
    if (!has_any) {
        send_refusal_text(client->link, "no node has such an id: \"muster nodes\" lists them");
        return;
    }
    enact(controller, &(struct message){.type = ENTRY_TOKEN, .serial = request->serial});
    commit_and_answer(client, &(struct message){.type = MESSAGE_DRAIN});
}

static void on_launch_failed(struct client *client, const struct message *request)
{
    struct strings reasons = {0};
    message_strings(request, &reasons);
    joining_fail(client->controller, &reasons);
    strings_clear(&reasons);
    link_send(client->link, &(struct message){.type = MESSAGE_ACCEPTED});
}

void request_serve(struct client *client, struct message *request)
{
    if (client->charge && serve_submitter(client, client->charge, request))
        return;
    switch (request->type) {
    case MESSAGE_SUBMIT:
        if (!client->charge)
            admission_submit(client, request);
        break;
    case MESSAGE_NODES:
        nodes_send_roster(client);
        break;
    case MESSAGE_SETTINGS:
        configure_serve(client, request);
        break;
    case MESSAGE_RESIZE:
        resizes_serve(client, request);
        break;
    case MESSAGE_TICKET:
        tickets_serve(client, request);
        break;
    case MESSAGE_DRAIN:
        on_drain(client, request);
        break;
    case MESSAGE_BURST:
        bursts_serve(client, request);
        break;
    case MESSAGE_SHUT_DOWN:
        on_shut_down(client, (enum shutdown)request->code);
        break;
    case MESSAGE_LAUNCH_FAILED:
        on_launch_failed(client, request);
        break;
    case MESSAGE_STATUS:
        if (!overview_serve(client, request))
            serve_job(client, request);
        break;
    case MESSAGE_WAIT:
    case MESSAGE_CANCEL:
    case MESSAGE_LOGS:
    case MESSAGE_USAGE:
    case MESSAGE_CHRONICLE:
    case MESSAGE_LIVE_USAGE:
    case MESSAGE_ORIGIN:
        serve_job(client, request);
        break;
    default:
        break;
    }
}
