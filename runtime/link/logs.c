#include "runtime/link/logs.h"

void logs_request_transfer(struct wire *wire, struct logs_request *request)
{
    wire_int(wire, &request->step);
    wire_idset(wire, &request->indices);
    wire_int(wire, &request->attempt);
    wire_bool(wire, &request->as_written);
    WIRE_BOUNDED(wire, request->last_bytes, 1 << 20);
    for (size_t i = 0; i < COUNT_OF(request->cursor); i++)
        wire_int64(wire, &request->cursor[i]);
}
