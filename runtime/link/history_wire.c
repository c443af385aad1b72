#include "runtime/link/history_wire.h"

static void step_history_transfer(struct wire *wire, struct step_history *step)
{
    wire_text(wire, &step->name);
    wire_text(wire, &step->fingerprint);
    wire_text(wire, &step->list_mark);
    wire_bool(wire, &step->complete);
    wire_idset(wire, &step->done);
    WIRE_ARRAY(wire, step->tried, step->tried_count);
    for (size_t i = 0; i < step->tried_count; i++)
        wire_idset(wire, &step->tried[i]);
    wire_buffer(wire, &step->items);
}

void history_transfer(struct wire *wire, struct history *history)
{
    WIRE_ARRAY(wire, history->steps, history->step_count);
    for (size_t i = 0; i < history->step_count; i++)
        step_history_transfer(wire, &history->steps[i]);
    wire_bool(wire, &history->succeeded);
    wire_bool(wire, &history->was_cut_short);
}
