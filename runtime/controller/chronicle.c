/* Tells a job's store when and where its attempts run, and when its nodes come and go. A replay says these
 * things again with later times, and the store keeps the first that it hears. */
#include "runtime/controller/chronicle.h"

#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"

#include "runtime/link/chronicle.h"

/* A standing instance's job keeps only the nodes that it has used, since there may be thousands of both. */
static bool keeps_idle_nodes(const struct controller *controller)
{
    return !controller->setup.copies_journal;
}

static void record_stay(struct charge *charge, const struct agent_peer *peer, int64_t left_ms, bool was_lost)
{
    const struct node *node = peer->node;
    struct stay stay = {
        charge->run,     peer->id, node->facts.host, node->facts.group, node->offered.of[RESOURCE_CORES],
        peer->joined_ms, left_ms,  was_lost};
    struct message record = {.type = RECORD_NODE, .node = peer->incarnation};
    struct wire wire = wire_writer(&record.tail);
    stay_transfer(&wire, &stay);
    records_add(charge, &record);
    buffer_clear(&record.tail);
}

static void introduce(struct charge *charge, const struct agent_peer *peer)
{
    if (!peer || peer->node->state == NODE_LOST)
        return;
    idset_add(&charge->chronicled_nodes, peer->id);
    record_stay(charge, peer, 0, false);
}

void chronicle_launch(struct charge *charge)
{
    const struct controller *controller = charge->controller;
    if (controller->store && keeps_idle_nodes(controller))
        for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
            introduce(charge, peer);
}

void chronicle_arrival(const struct agent_peer *peer)
{
    const struct controller *controller = peer->controller;
    if (controller->store && keeps_idle_nodes(controller))
        for (struct charge *charge = controller->charges; charge; charge = charge->hh.next)
            if (charge->phase == PHASE_RUNNING)
                introduce(charge, peer);
}

void chronicle_departure(const struct agent_peer *peer, bool was_lost)
{
    for (struct charge *charge = peer->controller->charges; charge; charge = charge->hh.next) {
        if (charge->phase != PHASE_RUNNING || !idset_contains(&charge->chronicled_nodes, peer->id))
            continue;
        idset_remove(&charge->chronicled_nodes, peer->id);
        record_stay(charge, peer, calendar_ms(), was_lost);
    }
}

static struct message attempt_record(const struct attempt *attempt, enum state state)
{
    return (struct message){.type = RECORD_ATTEMPT,
                            .step = attempt->step->number,
                            .index = attempt->index,
                            .value = attempt->number,
                            .rank = (int)state,
                            .code = attempt->exit_code,
                            .node = attempt->parts->grant.node->id,
                            .number = calendar_ms()};
}

void chronicle_start(struct charge *charge, const struct attempt *attempt)
{
    if (!charge->controller->store)
        return;
    struct idset others = {0};
    for (size_t i = 0; i < attempt->part_count; i++) {
        int64_t id = attempt->parts[i].grant.node->id;
        if (!idset_contains(&charge->chronicled_nodes, id))
            introduce(charge, peer_find(charge->controller, id));
        if (i > 0)
            idset_add(&others, id);
    }
    struct message record = attempt_record(attempt, STATE_RUNNING);
    if (attempt->part_count > 1)
        idset_format(&others, &record.tail);
    records_add(charge, &record);
    buffer_clear(&record.tail);
    idset_clear(&others);
}

void chronicle_end(struct charge *charge, const struct attempt *attempt, const struct buffer *figures)
{
    struct message record = attempt_record(attempt, attempt->outcome);
    record.tail = *figures;
    records_add(charge, &record);
}
