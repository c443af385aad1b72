#include "runtime/model/history.h"

#include <stdlib.h>

void origin_transfer(struct wire *wire, struct origin *origin)
{
    for (int part = 0; part < ORIGIN_COUNT; part++)
        wire_strings(wire, &origin->parts[part]);
    wire_check(wire, origin->parts[ORIGIN_FILE].count == 1);
}

void origin_clear(struct origin *origin)
{
    for (int part = 0; part < ORIGIN_COUNT; part++)
        strings_clear(&origin->parts[part]);
}

void step_history_clear(struct step_history *step)
{
    free(step->name);
    free(step->fingerprint);
    idset_clear(&step->done);
    for (size_t i = 0; i < step->tried_count; i++)
        idset_clear(&step->tried[i]);
    free(step->tried);
    buffer_clear(&step->items);
    *step = (struct step_history){0};
}

void history_clear(struct history *history)
{
    for (size_t i = 0; i < history->step_count; i++)
        step_history_clear(&history->steps[i]);
    free(history->steps);
    *history = (struct history){0};
}
