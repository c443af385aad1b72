#include "runtime/wireup/fetches.h"

#include <stdlib.h>
#include <uthash.h>

#include "runtime/wireup/courier.h"
#include "runtime/wireup/host.h"

struct asker {
    int64_t node;
    int64_t ticket;
};

struct fetch {
    uint64_t key;
    struct asker asker;
    UT_hash_handle hh;
};

static uint64_t key_of(const struct world *first, struct asker asker)
{
    return (uint64_t)asker.ticket * (uint64_t)first->layout->node_count + (uint64_t)asker.node;
}

static void answer(struct world *first, struct asker asker, struct buffer parcel)
{
    courier_send(first, (int)asker.node,
                 &(struct message){.type = COURIER_PARCELS, .value = asker.ticket, .tail = parcel});
}

void fetches_begin(struct world *first, int from_node, const struct message *message)
{
    struct asker asker = {from_node, message->value};
    struct host *host = world_host(first);
    if (!host) {
        answer(first, asker, (struct buffer){0});
        return;
    }
    struct fetch *fetch = xcalloc(1, sizeof *fetch);
    fetch->asker = asker;
    fetch->key = key_of(first, asker);
    HASH_ADD(hh, first->fetches, key, sizeof fetch->key, fetch);
    struct message request = *message;
    request.node = from_node;
    host_forward(host, SERVER_FETCH, &request);
}

void fetches_finish(struct world *first, const struct message *message)
{
    uint64_t key = key_of(first, (struct asker){message->node, message->value});
    struct fetch *fetch;
    HASH_FIND(hh, first->fetches, &key, sizeof key, fetch);
    if (!fetch)
        return;
    HASH_DEL(first->fetches, fetch);
    answer(first, fetch->asker, message->tail);
    free(fetch);
}

void fetches_refuse_all(struct world *first)
{
    for (const struct fetch *fetch = first->fetches; fetch; fetch = fetch->hh.next)
        answer(first, fetch->asker, (struct buffer){0});
    fetches_clear(first);
}

void fetches_clear(struct world *first)
{
    struct fetch *fetch = first->fetches;
    HASH_CLEAR(hh, first->fetches);
    while (fetch) {
        struct fetch *next = fetch->hh.next;
        free(fetch);
        fetch = next;
    }
}
