#include "runtime/wireup/protocol.h"

static void transfer_required(struct wire *wire, char **text)
{
    wire_text(wire, text);
    wire_check(wire, *text);
}

void server_setup_transfer(struct wire *wire, struct server_setup *setup)
{
    transfer_required(wire, &setup->hostname);
    transfer_required(wire, &setup->folder);
    transfer_required(wire, &setup->topology_file);
}

void hosted_world_transfer(struct wire *wire, struct hosted_world *world)
{
    transfer_required(wire, &world->name);
    transfer_required(wire, &world->folder);
    layout_transfer(wire, &world->layout);
    WIRE_BOUNDED(wire, world->node, world->layout.node_count);
    wire_int(wire, &world->universe_size);
    wire_int(wire, &world->first_task);
    wire_text(wire, &world->parent);
    wire_int(wire, &world->parent_rank);
}
