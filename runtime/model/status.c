#include "runtime/model/status.h"

#include <stdlib.h>

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = {"waiting",   "running",     "done",   "failed",
                                                   "cancelled", "interrupted", "skipped"};
    return names[state];
}

void job_status_transfer(struct wire *wire, struct job_status *status)
{
    wire_int64(wire, &status->id);
    wire_text(wire, &status->name);
    WIRE_BOUNDED(wire, status->state, STATE_COUNT);
    wire_int(wire, &status->exit_code);
    wire_strings(wire, &status->verdict);
    WIRE_ARRAY(wire, status->steps, status->step_count);
    for (size_t i = 0; i < status->step_count; i++) {
        struct step_status *step = &status->steps[i];
        wire_text(wire, &step->name);
        WIRE_BOUNDED(wire, step->state, STATE_COUNT);
        wire_bool(wire, &step->indexed);
        for (int state = 0; state < STATE_COUNT; state++)
            wire_idset(wire, &step->indices[state]);
    }
}

void job_status_clear(struct job_status *status)
{
    for (size_t i = 0; i < status->step_count; i++) {
        free(status->steps[i].name);
        for (int state = 0; state < STATE_COUNT; state++)
            idset_clear(&status->steps[i].indices[state]);
    }
    free(status->steps);
    free(status->name);
    strings_clear(&status->verdict);
    *status = (struct job_status){0};
}

void progress_transfer(struct wire *wire, struct progress *progress)
{
    for (int state = 0; state < STATE_COUNT; state++) {
        int64_t count = (int64_t)progress->indices[state];
        wire_int64(wire, &count);
        progress->indices[state] = (uint64_t)count;
    }
}
