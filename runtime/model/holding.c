#include "runtime/model/holding.h"

#include "runtime/topology/request.h"

bool holding_equals(const struct holding *a, const struct holding *b)
{
    return a->cores == b->cores && a->memory_bytes == b->memory_bytes &&
           a->memory_limit_bytes == b->memory_limit_bytes && a->timeout_ms == b->timeout_ms;
}

void holding_transfer(struct wire *wire, struct holding *holding)
{
    WIRE_BOUNDED(wire, holding->cores, MOST_CORES + 1);
    WIRE_BOUNDED(wire, holding->memory_bytes, MOST_MEMORY + 1);
    wire_int64(wire, &holding->memory_limit_bytes);
    wire_int64(wire, &holding->timeout_ms);
}
