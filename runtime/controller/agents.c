/* The controller's side of its links to agents. */
#include "runtime/controller/internal.h"

#include <inttypes.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/start.h"

static struct agent_peer *peer_of(const struct controller *controller, const struct attempt *attempt)
{
    struct agent_peer *peer;
    DL_SEARCH_SCALAR(controller->agents, peer, node, attempt->grant.node);
    return must(peer);
}

static struct briefing *find_briefing(const struct agent_peer *peer, int64_t job)
{
    struct briefing *briefing;
    DL_SEARCH_SCALAR(peer->briefings, briefing, job, job);
    return briefing;
}

static void drop_briefing(struct agent_peer *peer, struct briefing *briefing)
{
    DL_DELETE(peer->briefings, briefing);
    idset_clear(&briefing->steps);
    free(briefing);
}

/* A job's environment and a step's command travel to a node once. */
static void brief(struct agent_peer *peer, const struct step *step)
{
    struct job *job = step->job;
    struct briefing *briefing = find_briefing(peer, job->id);
    if (!briefing) {
        briefing = xcalloc(1, sizeof *briefing);
        briefing->job = job->id;
        DL_APPEND(peer->briefings, briefing);
        struct message message = {.type = MESSAGE_JOB, .job = job->id};
        struct wire wire = wire_writer(&message.tail);
        job_spec_transfer_head(&wire, &job->spec);
        link_send(peer->link, &message);
    }
    if (!idset_contains(&briefing->steps, step->number)) {
        idset_add(&briefing->steps, step->number);
        struct message message = {.type = MESSAGE_STEP, .job = job->id, .step = step->number};
        struct wire wire = wire_writer(&message.tail);
        step_spec_transfer(&wire, &job->spec.steps[step->number]);
        link_send(peer->link, &message);
    }
}

void agents_send(struct controller *controller, const struct attempt *attempt, struct message *message)
{
    message->serial = attempt->serial;
    link_send(peer_of(controller, attempt)->link, message);
}

void agents_start(struct controller *controller, const struct attempt *attempt)
{
    const struct step *step = attempt->step;
    brief(peer_of(controller, attempt), step);
    struct start_order order = {.world = xasprintf("%s-%" PRId64, controller->secret.text, attempt->serial)};
    step_place(step, &attempt->grant, &order.layout);
    attempt_variables(attempt, &order.variables);
    order.port = step->port;
    struct message message = {.type = MESSAGE_START,
                              .job = step->job->id,
                              .step = step->number,
                              .index = attempt->index,
                              .value = attempt->number};
    struct wire wire = wire_writer(&message.tail);
    start_order_transfer(&wire, &order);
    start_order_clear(&order);
    agents_send(controller, attempt, &message);
}

void agents_broadcast(struct controller *controller, const struct message *message)
{
    struct agent_peer *peer;
    DL_FOREACH (controller->agents, peer) {
        if (!find_briefing(peer, message->job))
            continue;
        struct message copy = message_copy(message);
        link_send(peer->link, &copy);
    }
}

void agents_forget(struct controller *controller, int64_t job)
{
    agents_broadcast(controller, &(struct message){.type = MESSAGE_FORGET, .job = job});
    struct agent_peer *peer;
    DL_FOREACH (controller->agents, peer) {
        struct briefing *briefing = find_briefing(peer, job);
        if (briefing)
            drop_briefing(peer, briefing);
    }
}

void agents_credit(struct controller *controller)
{
    int64_t cost = controller->uncredited - MAX(controller->client_holds, controller->store_holds);
    controller->uncredited -= cost;
    for (struct agent_peer *peer = controller->agents; peer && cost > 0; peer = peer->next) {
        int64_t share = MIN(cost, peer->uncredited);
        if (share > 0)
            link_send(peer->link, &(struct message){.type = MESSAGE_CREDIT, .value = share});
        peer->uncredited -= share;
        cost -= share;
    }
}

static void on_output(struct agent_peer *peer, struct message *message)
{
    struct controller *controller = peer->controller;
    const struct attempt *attempt = model_attempt(controller->model, message->serial);
    int64_t cost = output_cost(message);
    peer->uncredited += cost;
    controller->uncredited += cost;
    struct message record = *message;
    record.type = RECORD_OUTPUT;
    record.value = attempt ? attempt->number : 0;
    records_add(controller, &record);
    if (clients_forward(controller, message))
        controller->client_holds += cost;
    agents_credit(controller);
}

static void on_attempt_ended(struct controller *controller, int64_t serial)
{
    const struct attempt *attempt = model_attempt(controller->model, serial);
    if (!attempt)
        return;
    const struct job *job = attempt->step->job;
    bool retries = attempt->outcome == STATE_WAITING;
    char *failure = attempt->failure
                        ? xasprintf("%s%s", attempt->failure, retries ? "; it will be tried again" : "")
                        : NULL;
    records_attempt(controller, attempt, attempt->outcome);
    if (retries)
        controller_tick(controller);
    controller_apply(controller, &(struct model_event){.kind = EVENT_ATTEMPT_ENDED, .serial = serial});
    if (failure && job->open_steps > 0)
        clients_tell_failure(controller, failure);
    free(failure);
}

static void apply_report(struct controller *controller, enum event_kind kind, const struct message *message)
{
    if (message->value < 0 || message->value >= CAUSE_COUNT)
        return;
    struct fault fault = {(enum cause)message->value, message->rank, message->code,
                          buffer_text(&message->tail)};
    controller_apply(controller,
                     &(struct model_event){.kind = kind, .serial = message->serial, .fault = fault});
}

static void on_message(void *context, struct message *message)
{
    struct agent_peer *peer = context;
    struct controller *controller = peer->controller;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        on_output(peer, message);
        break;
    case MESSAGE_INPUT_WANTED:
        clients_forward(controller, message);
        break;
    case MESSAGE_TASK_ENDED:
        apply_report(controller, EVENT_TASK_ENDED, message);
        break;
    case MESSAGE_FAULT:
        apply_report(controller, EVENT_FAULT, message);
        break;
    case MESSAGE_JOINED:
        apply_report(controller, EVENT_JOINED, message);
        break;
    case MESSAGE_FINALIZED:
        apply_report(controller, EVENT_FINALIZED, message);
        break;
    case MESSAGE_SPAWNED:
        controller_apply(
            controller,
            &(struct model_event){.kind = EVENT_SPAWNED, .serial = message->serial, .tasks = message->code});
        break;
    case MESSAGE_READY:
        controller_apply(
            controller,
            &(struct model_event){.kind = EVENT_READY, .serial = message->serial, .port = message->code});
        break;
    case MESSAGE_ATTEMPT_ENDED:
        on_attempt_ended(controller, message->serial);
        break;
    case MESSAGE_FENCE:
        /* A world lies on one node, so that node's part is the whole. */
        link_send(peer->link, message);
        break;
    default:
        break;
    }
}

/* An agent in the controller's own process goes only when that ends. */
static void on_closed(void *context)
{
    (void)context;
}

void controller_add_node(struct controller *controller, struct link *link, int64_t id, const char *host,
                         const struct machine *machine)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct agent_peer *peer = xcalloc(1, sizeof *peer);
    peer->controller = controller;
    peer->link = link;
    peer->node = model_add_node(controller->model, id, host, machine);
    DL_APPEND(controller->agents, peer);
    link_listen(link, &handler, peer);
}

void agent_peer_destroy(struct agent_peer *peer)
{
    while (peer->briefings)
        drop_briefing(peer, peer->briefings);
    DL_DELETE(peer->controller->agents, peer);
    link_destroy(peer->link);
    free(peer);
}
