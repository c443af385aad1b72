/* Completes the fences of attempts with several nodes, and passes on those nodes' messages to each other.
 * None of this is in the journal: after a crash the nodes say it again (see exchange.h). */
#include <stdlib.h>

#include "runtime/controller/internal.h"

struct fence {
    int64_t number;
    size_t part_count;
    struct buffer *parts;
    struct idset entered;
    size_t missing;
    struct fence *next;
};

struct gathering {
    int64_t serial;
    struct fence *fences;
    UT_hash_handle hh;
};

static void drop_fence(struct gathering *gathering, struct fence *fence)
{
    LL_DELETE(gathering->fences, fence);
    for (size_t i = 0; i < fence->part_count; i++)
        buffer_clear(&fence->parts[i]);
    idset_clear(&fence->entered);
    free(fence->parts);
    free(fence);
}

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
    while (gathering->fences)
        drop_fence(gathering, gathering->fences);
    HASH_DEL(controller->gatherings, gathering);
    free(gathering);
}

void worlds_destroy(struct controller *controller)
{
    struct gathering *gathering, *next;
    HASH_ITER (hh, controller->gatherings, gathering, next)
        worlds_forget(controller, gathering->serial);
}

static void enter(struct controller *controller, const struct attempt *attempt, int position,
                  struct message *part)
{
    struct gathering *gathering = find_gathering(controller, attempt->serial);
    if (!gathering) {
        gathering = xcalloc(1, sizeof *gathering);
        gathering->serial = attempt->serial;
        HASH_ADD(hh, controller->gatherings, serial, sizeof gathering->serial, gathering);
    }
    struct fence *fence;
    LL_SEARCH_SCALAR(gathering->fences, fence, number, part->number);
    if (!fence) {
        size_t count = attempt->part_count;
        fence = xcalloc(1, sizeof *fence);
        *fence = (struct fence){part->number, count, xcalloc(count, sizeof *fence->parts), .missing = count};
        LL_PREPEND(gathering->fences, fence);
    }
    if (idset_contains(&fence->entered, position))
        return;
    idset_add(&fence->entered, position);
    fence->parts[position] = part->tail;
    part->tail = (struct buffer){0};
    if (--fence->missing > 0)
        return;
    struct message whole = {.type = MESSAGE_FENCE, .number = fence->number};
    for (size_t i = 0; i < fence->part_count; i++)
        buffer_append(&whole.tail, fence->parts[i].data, fence->parts[i].length);
    drop_fence(gathering, fence);
    orders_send(controller, attempt, &whole);
}

void worlds_hear(struct agent_peer *peer, struct message *message)
{
    struct controller *controller = peer->controller;
    const struct attempt *attempt = model_attempt(controller->model, message->serial);
    int position = attempt ? attempt_part(attempt, peer->node) : -1;
    if (position >= 0 && message->type == MESSAGE_FENCE) {
        enter(controller, attempt, position, message);
    } else if (position >= 0 && message->rank >= 0 && (size_t)message->rank < attempt->part_count) {
        const struct node *node = attempt->parts[message->rank].grant.node;
        struct agent_peer *receiver = peer_by_incarnation(controller, node->facts.incarnation);
        message->step = position;
        if (receiver)
            peer_send(receiver, message);
    }
}
