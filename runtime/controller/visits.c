/* A job's output and input, node by node. A node keeps output until it is credited, which it is once the
 * store has it on disk and an attached command has taken it. Each of those drops what it gets twice. */
#include "runtime/controller/visits.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/controller/charges.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"

#define PATIENCE_MS 1000

struct visit *visit_find(const struct agent_peer *peer, int64_t job)
{
    /* Most nodes serve one job, and among many nodes each one's table is out of the cache. */
    struct visit *visit = peer->visits;
    if (visit && visit->job != job)
        HASH_FIND(hh, peer->visits, &job, sizeof job, visit);
    return visit;
}

struct visit *visit_of(struct agent_peer *peer, struct charge *charge)
{
    struct visit *visit = visit_find(peer, charge->id);
    if (visit)
        return visit;
    visit = xcalloc(1, sizeof *visit);
    *visit = (struct visit){charge->id, charge, peer};
    HASH_ADD(hh, peer->visits, job, sizeof visit->job, visit);
    DL_APPEND(charge->visits, visit);
    return visit;
}

void visit_destroy(struct visit *visit)
{
    HASH_DEL(visit->peer->visits, visit);
    DL_DELETE(visit->charge->visits, visit);
    idset_clear(&visit->steps);
    free(visit);
}

/* With `piece` other than 0, only to the nodes that want that piece of input. */
static void send_to(const struct charge *charge, struct message *message, int64_t piece)
{
    struct link **links = NULL;
    size_t count = 0;
    for (struct visit *visit = charge->visits; visit; visit = visit->next) {
        if (!visit->peer->link || (piece && visit->input_wanted != piece))
            continue;
        *ARRAY_PUSH(links, count) = visit->peer->link;
        visit->input_wanted = piece ? 0 : visit->input_wanted;
    }
    message->job = charge->id;
    link_send_all(links, count, message);
    free(links);
}

void visits_send(const struct charge *charge, struct message *message)
{
    const struct controller *controller = charge->controller;
    message->job = charge->id;
    for (struct agent_peer *peer = controller->peers; peer && controller->absent > 0; peer = peer->hh.next)
        if (!peer->link && message->type == MESSAGE_SIGNAL)
            peer_send(peer, message);
    send_to(charge, message, 0);
}

static bool stores_output(const struct charge *charge)
{
    return charge->controller->store && !charge->is_direct && !charge->store_failure;
}

void visit_credit(struct visit *visit)
{
    const struct charge *charge = visit->charge;
    int64_t number = visit->received;
    /* A job that is being ended must not wait for room on the disk. */
    if (stores_output(charge) && !(charge->controller->stall && charge->job && charge->job->stop_signal))
        number = MIN(number, visit->stored);
    if (charge->is_attached && !charge->is_released && !charge->is_deaf)
        number = MIN(number, visit->taken);
    if (number - visit->credited < CREDIT_STEP)
        return;
    visit->credited = number;
    peer_send(visit->peer, &(struct message){.type = MESSAGE_CREDIT, .job = charge->id, .number = number});
}

void visit_output(struct agent_peer *peer, struct message *message)
{
    struct visit *visit = visit_find(peer, message->job);
    if (!visit || message->number <= visit->received)
        return;
    struct charge *charge = visit->charge;
    message->node = peer->incarnation;
    if (stores_output(charge) && charge->phase <= PHASE_FINISHED) {
        if (visit->marked == visit->received)
            commit_then(peer->controller, (struct sequel){SEQUEL_OUTPUT, peer->incarnation, charge->id});
        if (message->number - visit->marked >= charge->window / 2)
            commit_now(peer->controller);
        struct message record = *message;
        record.type = RECORD_OUTPUT;
        records_add(charge, &record);
    }
    visit->received = message->number;
    if (!charge->is_deaf)
        charge_send(charge, message);
    visit_credit(visit);
    visits_watch_submitter(charge);
}

/* How much output the command has taken, or -1 unless a node waits for it to take more. */
static int64_t taken_while_awaited(const struct charge *charge)
{
    int64_t taken = 0;
    bool is_awaited = false;
    for (const struct visit *visit = charge->visits; visit; visit = visit->next) {
        taken += visit->taken;
        is_awaited |= visit->received - visit->taken >= charge->window - CREDIT_STEP;
    }
    return is_awaited ? taken : -1;
}

static void on_patience(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct charge *charge = context;
    if (!charge->job)
        return;
    /* Otherwise the steps that tidy up would never start. */
    if (charge->is_suspended)
        visits_send(charge, &(struct message){.type = MESSAGE_SIGNAL, .code = SIGCONT});
    charge->is_suspended = false;
    int64_t taken = taken_while_awaited(charge);
    if (!charge->is_deaf && taken >= 0 && taken == charge->last_taken) {
        charge->is_deaf = true;
        charge_tell(charge,
                    "this command took no output while its job was ended, so the rest of it is not shown");
        for (struct visit *visit = charge->visits; visit; visit = visit->next)
            visit_credit(visit);
    }
    visits_watch_submitter(charge);
}

/* A command that ends its own job is running, and deals with a stalled reader by itself. */
void visits_watch_submitter(struct charge *charge)
{
    const struct controller *controller = charge->controller;
    if ((charge->patience && evtimer_pending(charge->patience, NULL)) || !charge->is_attached ||
        !charge->job ||
        !(charge->job->was_cancelled || (controller->shutdown_signal && controller->setup.copies_journal)))
        return;
    charge->last_taken = taken_while_awaited(charge);
    if (!charge->is_suspended && (charge->is_deaf || charge->last_taken < 0))
        return;
    if (!charge->patience)
        charge->patience = must(evtimer_new(controller->base, on_patience, charge));
    timer_set(charge->patience, PATIENCE_MS);
}

/* The slowest node sets the pace. A lone reader's node is the only one that speaks. */
void visits_ask_for_input(struct charge *charge)
{
    const struct attempt *attempt = charge->job ? charge->job->steps->attempts : NULL;
    int64_t least = INT64_MAX;
    for (size_t i = 0; attempt && i < attempt->part_count; i++) {
        const struct part *part = &attempt->parts[i];
        const struct agent_peer *peer =
            peer_by_incarnation(charge->controller, part->grant.node->facts.incarnation);
        const struct visit *visit = peer ? visit_find(peer, charge->id) : NULL;
        int64_t wanted = part->ended ? NO_INPUT : visit ? visit->input_wanted : 0;
        if (wanted == 0 && attempt->step->spec->stdio.stdin_rank == STDIN_ALL)
            return;
        least = wanted > 0 ? MIN(least, wanted) : least;
    }
    if (least == INT64_MAX || least == charge->input_asked)
        return;
    charge->input_asked = least;
    charge_send(charge, &(struct message){.type = MESSAGE_INPUT_WANTED, .number = least});
}

void visit_input_wanted(struct agent_peer *peer, const struct message *message)
{
    struct visit *visit = visit_find(peer, message->job);
    if (!visit)
        return;
    visit->input_wanted = message->number;
    visits_ask_for_input(visit->charge);
}

void visits_input(struct charge *charge, struct message *piece)
{
    if (piece->number <= 0 || piece->number != charge->input_asked)
        return;
    charge->input_asked = 0;
    send_to(charge, piece, piece->number);
}
