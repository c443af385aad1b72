#include "runtime/agent/exchange.h"

#include <stdlib.h>
#include <uthash.h>

#include "runtime/link/queue.h"

/* A sender hears after this much that it need keep it no longer. */
#define RECEIPT_COST (64 << 10)

struct correspondent {
    int position;
    struct queue kept;
    int64_t sent;
    int64_t received;
    int64_t unreceipted; /* cost */
    UT_hash_handle hh;
};

/* A part goes up only when the fence before it is done. So no node is more than one fence behind another, and
 * the last done part and the open one are all that a new controller needs. */
struct exchange {
    struct queue fences;
    int64_t fences_entered;
    int64_t fences_done;
    struct correspondent *correspondents;
};

struct exchange *exchange_create(void)
{
    return xcalloc(1, sizeof(struct exchange));
}

void exchange_destroy(struct exchange *exchange)
{
    struct correspondent *other = exchange->correspondents;
    HASH_CLEAR(hh, exchange->correspondents);
    while (other) {
        struct correspondent *next = other->hh.next;
        queue_clear(&other->kept);
        free(other);
        other = next;
    }
    queue_clear(&exchange->fences);
    free(exchange);
}

static struct correspondent *correspondent_at(struct exchange *exchange, int position)
{
    struct correspondent *other;
    HASH_FIND_INT(exchange->correspondents, &position, other);
    if (!other) {
        other = xcalloc(1, sizeof *other);
        other->position = position;
        HASH_ADD_INT(exchange->correspondents, position, other);
    }
    return other;
}

static void send_fences(const struct exchange *exchange, int64_t first, struct link *controller)
{
    for (const struct queued *part = exchange->fences.first;
         controller && part && part->message.number <= exchange->fences_done; part = part->next) {
        if (part->message.number < first)
            continue;
        struct message copy = message_copy(&part->message);
        link_send(controller, &copy);
    }
}

void exchange_send(struct exchange *exchange, struct message *message, struct link *controller)
{
    if (message->type == MESSAGE_FENCE) {
        message->number = exchange->fences_entered++;
        queue_add(&exchange->fences, message);
        send_fences(exchange, message->number, controller);
        return;
    }
    struct correspondent *other = correspondent_at(exchange, message->rank);
    message->number = other->sent++;
    queue_add_copy(&other->kept, message);
    if (controller)
        link_send(controller, message);
}

static bool receive_peer(struct exchange *exchange, const struct message *message, struct link *controller)
{
    struct correspondent *other = correspondent_at(exchange, message->step);
    if (message->value)
        queue_drop_through(&other->kept, message->number - 1);
    if (message->value || message->number != other->received)
        return false;
    other->received++;
    other->unreceipted += output_cost(message);
    if (other->unreceipted >= RECEIPT_COST) {
        other->unreceipted = 0;
        link_send(controller, &(struct message){.type = MESSAGE_PEER,
                                                .serial = message->serial,
                                                .step = message->rank,
                                                .rank = message->step,
                                                .value = true,
                                                .number = other->received});
    }
    return true;
}

bool exchange_receive(struct exchange *exchange, const struct message *message, struct link *controller)
{
    if (message->type == MESSAGE_PEER)
        return receive_peer(exchange, message, controller);
    if (message->number != exchange->fences_done)
        return false;
    queue_drop_through(&exchange->fences, exchange->fences_done - 1);
    exchange->fences_done++;
    send_fences(exchange, exchange->fences_done, controller);
    return true;
}

void exchange_send_again(const struct exchange *exchange, struct link *controller)
{
    send_fences(exchange, 0, controller);
    for (const struct correspondent *other = exchange->correspondents; other; other = other->hh.next)
        queue_send_copies(&other->kept, controller);
}
