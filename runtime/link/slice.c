#include "runtime/link/slice.h"

#include <stdlib.h>

#include "runtime/topology/request.h"

void slice_transfer(struct wire *wire, struct slice *slice)
{
    wire_text(wire, &slice->world);
    WIRE_BOUNDED(wire, slice->world_size, MOST_TASKS + 1);
    WIRE_BOUNDED(wire, slice->rank_offset, MOST_TASKS);
    WIRE_BOUNDED(wire, slice->timeout_ms, INT64_MAX);
    layout_transfer(wire, &slice->layout);
    wire_text(wire, &slice->address);
    wire_text(wire, &slice->secret);
    wire_check(wire, slice->world && slice->secret && slice->layout.nodes && slice->layout.size > 0 &&
                         (size_t)slice->rank_offset + slice->layout.size <= (size_t)slice->world_size);
}

void slice_clear(struct slice *slice)
{
    free(slice->world);
    layout_clear(&slice->layout);
    free(slice->address);
    free(slice->secret);
    *slice = (struct slice){0};
}

void slice_plan_transfer(struct wire *wire, struct slice_plan *plan)
{
    wire_text(wire, &plan->secret);
    wire_text(wire, &plan->leader_address);
    layout_transfer(wire, &plan->whole);
    WIRE_BOUNDED(wire, plan->first_node, plan->whole.node_count);
    wire_check(wire, plan->secret && plan->leader_address);
}

void slice_plan_clear(struct slice_plan *plan)
{
    free(plan->secret);
    free(plan->leader_address);
    layout_clear(&plan->whole);
    *plan = (struct slice_plan){0};
}
