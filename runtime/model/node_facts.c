#include "runtime/model/node_facts.h"

#include <stdlib.h>

const char *node_state_name(enum node_state state)
{
    static const char *const names[NODE_STATE_COUNT] = {"up", "draining", "lost"};
    return names[state];
}

void node_facts_transfer(struct wire *wire, struct node_facts *facts)
{
    wire_int64(wire, &facts->id);
    wire_int64(wire, &facts->incarnation);
    wire_text(wire, &facts->host);
    wire_text(wire, &facts->group);
    wire_text(wire, &facts->address);
    wire_text(wire, &facts->head_address);
    wire_int(wire, &facts->pid);
    wire_int64(wire, &facts->ends_ms);
    wire_text(wire, &facts->ticket);
    machine_transfer(wire, &facts->machine);
    wire_check(wire, facts->id >= ANY_NODE_ID && facts->host);
}

void node_facts_clear(struct node_facts *facts)
{
    free(facts->host);
    free(facts->group);
    free(facts->address);
    free(facts->head_address);
    free(facts->ticket);
    machine_destroy(facts->machine);
    *facts = (struct node_facts){0};
}
