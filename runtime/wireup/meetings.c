#include "runtime/wireup/meetings.h"

#include <stdlib.h>
#include <utlist.h>

#include "runtime/base/units.h"
#include "runtime/wireup/courier.h"

#define PARCELS_LIMIT ((size_t)FRAME_LIMIT / 2)

struct attendant {
    int node;
    int64_t ticket;
};

struct meeting {
    int64_t key;
    size_t expected;
    struct idset nodes;
    struct attendant *attendants;
    size_t count;
    struct buffer parcels;
    struct meeting *next;
};

/* A node that is already in a meeting with this key has gone on to the next one. */
static struct meeting *find_or_open(struct world *first, int node, const struct message *message)
{
    struct meeting *meeting;
    LL_FOREACH (first->meetings, meeting)
        if (meeting->key == message->number && !idset_contains(&meeting->nodes, node))
            return meeting;
    meeting = xcalloc(1, sizeof *meeting);
    meeting->key = message->number;
    meeting->expected = (size_t)message->code;
    LL_APPEND(first->meetings, meeting);
    return meeting;
}

static void destroy(struct world *first, struct meeting *meeting)
{
    LL_DELETE(first->meetings, meeting);
    idset_clear(&meeting->nodes);
    free(meeting->attendants);
    buffer_clear(&meeting->parcels);
    free(meeting);
}

static void finish(struct world *first, struct meeting *meeting)
{
    for (size_t i = 0; i < meeting->count; i++) {
        const struct attendant *attendant = &meeting->attendants[i];
        struct message answer = {
            .type = COURIER_PARCELS, .value = attendant->ticket, .tail = meeting->parcels};
        courier_send(first, attendant->node, &answer);
    }
    destroy(first, meeting);
}

bool meetings_join(struct world *first, int from_node, const struct message *message)
{
    if (message->code < 1 || message->code > first->layout->node_count)
        return false;
    struct meeting *meeting = find_or_open(first, from_node, message);
    if (meeting->parcels.length + message->tail.length > PARCELS_LIMIT) {
        world_break(first, "the data of a PMIx fence or group exceeds %s", size_format(PARCELS_LIMIT).text);
        return true;
    }
    idset_add(&meeting->nodes, from_node);
    *ARRAY_PUSH(meeting->attendants, meeting->count) = (struct attendant){from_node, message->value};
    buffer_append(&meeting->parcels, message->tail.data, message->tail.length);
    if (meeting->count == meeting->expected)
        finish(first, meeting);
    return true;
}

void meetings_clear(struct world *first)
{
    while (first->meetings)
        destroy(first, first->meetings);
}
