#include "runtime/model/start.h"

#include <stdlib.h>

void start_order_transfer(struct wire *wire, struct start_order *order)
{
    wire_text(wire, &order->world);
    layout_transfer(wire, &order->layout);
    WIRE_BOUNDED(wire, order->node, order->layout.node_count);
    holding_transfer(wire, &order->holding);
    wire_text(wire, &order->leader_address);
    wire_strings(wire, &order->variables);
    wire_int(wire, &order->port);
    wire_check(wire, order->world);
}

void start_order_clear(struct start_order *order)
{
    free(order->world);
    free(order->leader_address);
    strings_clear(&order->variables);
    layout_clear(&order->layout);
    *order = (struct start_order){0};
}
