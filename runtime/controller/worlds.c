/* Completes the fences of attempts with several nodes, and passes on those nodes' messages to each other.
 * What concerns the rest of a slice's world goes by way of its command. None of this is in the journal: after
 * a crash the nodes say it again (see exchange.h). */
#include "runtime/controller/worlds.h"

#include <stdlib.h>

#include "runtime/controller/charges.h"
#include "runtime/controller/fences.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"

struct gathering {
    int64_t serial;
    struct fences fences;
    UT_hash_handle hh;
};

static struct gathering *find_gathering(const struct controller *controller, int64_t serial)
{
    struct gathering *gathering;
    HASH_FIND(hh, controller->gatherings, &serial, sizeof serial, gathering);
    return gathering;
}

void worlds_forget(struct controller *controller, int64_t serial)
{
    struct gathering *gathering = find_gathering(controller, serial);
    if (!gathering)
        return;
    fences_clear(&gathering->fences);
    HASH_DEL(controller->gatherings, gathering);
    free(gathering);
}

void worlds_destroy(struct controller *controller)
{
    struct gathering *gathering = controller->gatherings;
    HASH_CLEAR(hh, controller->gatherings);
    while (gathering) {
        struct gathering *next = gathering->hh.next;
        fences_clear(&gathering->fences);
        free(gathering);
        gathering = next;
    }
}

const struct slice_plan *worlds_slice(const struct controller *controller, const struct attempt *attempt)
{
    const struct buffer *bytes = &attempt->step->spec->slice;
    if (bytes->length == 0)
        return NULL;
    struct slice_plan *plan = &charge_find(controller, attempt->step->job->id)->slice;
    struct wire wire = wire_reader(bytes->data, bytes->length);
    if (!plan->secret)
        slice_plan_transfer(&wire, plan);
    return plan;
}

int worlds_own_rank(const struct controller *controller, const struct attempt *attempt, int rank)
{
    const struct slice_plan *plan = rank == NO_RANK ? NULL : worlds_slice(controller, attempt);
    if (!plan)
        return rank;
    int size = (int)plan->whole.size;
    return rank < size ? rank - attempt->step->spec->rank_offset : rank - size + attempt->step->tasks;
}

/* Returns whether the receiver is one of this controller's nodes. */
static bool pass_to_node(struct controller *controller, const struct attempt *attempt,
                         struct message *message)
{
    const struct slice_plan *plan = worlds_slice(controller, attempt);
    int64_t position = (int64_t)message->rank - (plan ? plan->first_node : 0);
    if (position < 0 || (size_t)position >= attempt->part_count)
        return false;
    struct agent_peer *receiver =
        peer_by_incarnation(controller, attempt->parts[position].grant.node->facts.incarnation);
    message->serial = attempt->serial;
    if (receiver)
        peer_send(receiver, message);
    return true;
}

static bool completes_fence(struct controller *controller, const struct attempt *attempt, int position,
                            struct message *part)
{
    struct gathering *gathering = find_gathering(controller, attempt->serial);
    if (!gathering) {
        gathering = xcalloc(1, sizeof *gathering);
        gathering->serial = attempt->serial;
        HASH_ADD(hh, controller->gatherings, serial, sizeof gathering->serial, gathering);
    }
    return fences_enter(&gathering->fences, part, (size_t)position, attempt->part_count);
}

void worlds_hear(struct agent_peer *peer, struct message *message)
{
    struct controller *controller = peer->controller;
    const struct attempt *attempt = model_attempt(controller->model, message->serial);
    int position = attempt ? attempt_part(attempt, peer->node) : -1;
    if (position < 0 ||
        (message->type == MESSAGE_FENCE ? !completes_fence(controller, attempt, position, message)
                                        : pass_to_node(controller, attempt, message)))
        return;
    if (worlds_slice(controller, attempt))
        charge_send(charge_find(controller, attempt->step->job->id), message);
    else if (message->type == MESSAGE_FENCE)
        orders_send(controller, attempt, message);
}

void worlds_hear_from_afar(struct charge *charge, struct message *message)
{
    struct controller *controller = charge->controller;
    const struct attempt *attempt = charge->job ? charge->job->steps->attempts : NULL;
    if (attempt && message->type == MESSAGE_PEER)
        pass_to_node(controller, attempt, message);
    else if (attempt)
        orders_send(controller, attempt, message);
}
