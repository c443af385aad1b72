#include "runtime/link/roster.h"

#include <stdlib.h>

void roster_transfer(struct wire *wire, struct roster *roster)
{
    wire_int(wire, &roster->pid);
    wire_text(wire, &roster->address);
    wire_strings(wire, &roster->notes);
    WIRE_ARRAY(wire, roster->nodes, roster->node_count);
    for (size_t i = 0; i < roster->node_count; i++) {
        struct roster_entry *node = &roster->nodes[i];
        node_facts_transfer(wire, &node->facts);
        WIRE_BOUNDED(wire, node->state, NODE_STATE_COUNT);
        wire_int64(wire, &node->parent);
        for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
            wire_int64(wire, &node->offered.of[resource]);
            wire_int64(wire, &node->free.of[resource]);
        }
    }
}

void roster_clear(struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        node_facts_clear(&roster->nodes[i].facts);
    free(roster->nodes);
    free(roster->address);
    strings_clear(&roster->notes);
    *roster = (struct roster){0};
}
