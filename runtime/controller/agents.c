/* What the controller hears from its nodes. */
#include "runtime/controller/agents.h"

#include <signal.h>

#include "runtime/controller/commits.h"
#include "runtime/controller/joining.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/polls.h"
#include "runtime/controller/recovery.h"
#include "runtime/controller/resizes.h"
#include "runtime/controller/visits.h"
#include "runtime/controller/worlds.h"

bool agents_apply_report(struct controller *controller, const struct message *report)
{
    static const enum event_kind kinds[] = {
        [MESSAGE_TASK_ENDED] = EVENT_TASK_ENDED, [MESSAGE_FAULT] = EVENT_FAULT,
        [MESSAGE_JOINED] = EVENT_JOINED,         [MESSAGE_FINALIZED] = EVENT_FINALIZED,
        [MESSAGE_SPAWNED] = EVENT_SPAWNED,       [MESSAGE_READY] = EVENT_READY,
        [MESSAGE_MEASURED] = EVENT_MEASURED};
    struct agent_peer *peer = peer_find(controller, report->node);
    if (!peer)
        return false;
    peer->applied = report->number;
    if (report->type == MESSAGE_RETURNED) {
        model_apply(
            controller->model,
            &(struct model_event){.kind = EVENT_RETURNED, .serial = report->serial, .node = peer->node});
        return true;
    }
    struct attempt *attempt = model_attempt(controller->model, report->serial);
    int position = attempt ? attempt_part(attempt, peer->node) : -1;
    if (position < 0 || attempt->parts[position].ended || report->value < 0 || report->value >= CAUSE_COUNT)
        return true;
    if (report->type == MESSAGE_ATTEMPT_ENDED) {
        orders_end_part(controller, attempt, peer->node, report, NULL);
        return true;
    }
    struct fault fault = {(enum cause)report->value, worlds_own_rank(controller, attempt, report->rank),
                          report->code, buffer_text(&report->tail)};
    model_apply(controller->model, &(struct model_event){.kind = kinds[report->type],
                                                         .serial = report->serial,
                                                         .node = peer->node,
                                                         .fault = fault,
                                                         .tasks = report->code,
                                                         .port = report->code,
                                                         .bytes = report->index});
    return true;
}

/* An agent in this process does not number its reports, since it never sends one again. */
static void on_report(struct agent_peer *peer, struct message *report)
{
    struct controller *controller = peer->controller;
    if (report->number > 0 && report->number <= peer->applied)
        return;
    if (report->number > 0 && peer->marked == peer->applied)
        commit_then(controller, (struct sequel){SEQUEL_REPORTS, peer->incarnation});
    const struct attempt *attempt =
        report->type == MESSAGE_ATTEMPT_ENDED ? model_attempt(controller->model, report->serial) : NULL;
    if (attempt && attempt->outcome == STATE_WAITING && attempt->step->spec->retry_delay_ms > 0)
        controller_tick(controller);
    report->node = peer->id;
    enact(controller, report);
}

static void on_message(void *context, struct message *message)
{
    struct agent_peer *peer = context;
    if (is_report(message->type))
        on_report(peer, message);
    else if (message->type == MESSAGE_OUTPUT)
        visit_output(peer, message);
    else if (message->type == MESSAGE_INPUT_WANTED)
        visit_input_wanted(peer, message);
    else if (message->type == MESSAGE_FENCE || message->type == MESSAGE_PEER)
        worlds_hear(peer, message);
    else if (message->type == MESSAGE_POLL)
        polls_hear(peer, message);
    else if (message->type == MESSAGE_RESIZE)
        resizes_hear(peer, message);
    else if (message->type == MESSAGE_CAUGHT_UP)
        recovery_node_is_back(peer);
    else if (message->type == MESSAGE_PING)
        joining_review_rivals(peer, true);
    else if (message->type == MESSAGE_TERMINATED)
        peer_terminated(peer);
    else if (message->type == MESSAGE_FAREWELL)
        nodes_farewell(peer->controller, peer->incarnation);
}

static void on_closed(void *context)
{
    peer_lose(context, SIGKILL);
}

void agents_listen(struct agent_peer *peer, struct link *link)
{
    static const struct link_handler handler = {on_message, on_closed};
    link_destroy(peer->link);
    peer->link = link;
    link_listen(link, &handler, peer);
}
