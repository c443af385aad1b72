#include "runtime/wireup/protocol.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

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
    wire_int(wire, &world->home);
    transfer_required(wire, &world->home_name);
    wire_int(wire, &world->universe_size);
    wire_int(wire, &world->first_task);
    wire_int(wire, &world->first_node_rank);
    wire_text(wire, &world->parent);
    wire_int(wire, &world->parent_rank);
}

void hosted_world_clear(struct hosted_world *world)
{
    free(world->name);
    free(world->folder);
    free(world->home_name);
    free(world->parent);
    layout_clear(&world->layout);
    *world = (struct hosted_world){0};
}

char *spawned_name_format(const char *first_name, int node, int first_task)
{
    return xasprintf("%s-%d-%d", first_name, node, first_task);
}

int spawned_name_node(const char *first_name, const char *name)
{
    if (!starts_with(name, first_name))
        return -1;
    const char *rest = name + strlen(first_name);
    if (rest[0] != '-' || !isdigit((unsigned char)rest[1]))
        return -1;
    char *end;
    long node = strtol(rest + 1, &end, 10);
    return *end == '-' && node <= INT_MAX ? (int)node : -1;
}
