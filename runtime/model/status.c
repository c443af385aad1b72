#include "runtime/model/status.h"

#include <stdlib.h>

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = {"waiting",   "running",     "done",   "failed",
                                                   "cancelled", "interrupted", "skipped"};
    return names[state];
}

bool state_is_final(enum state state)
{
    return state != STATE_WAITING && state != STATE_RUNNING;
}

enum state state_of_progress(const struct progress *progress, enum state otherwise)
{
    static const enum state precedence[STATE_COUNT] = {STATE_RUNNING, STATE_WAITING,   STATE_INTERRUPTED,
                                                       STATE_FAILED,  STATE_CANCELLED, STATE_SKIPPED,
                                                       STATE_DONE};
    for (int i = 0; i < STATE_COUNT; i++)
        if (progress->indices[precedence[i]] > 0)
            return precedence[i];
    return otherwise;
}

enum state state_of_indices(const struct idset sets[STATE_COUNT], enum state otherwise)
{
    struct progress present;
    for (int state = 0; state < STATE_COUNT; state++)
        present.indices[state] = !idset_is_empty(&sets[state]);
    return state_of_progress(&present, otherwise);
}

void step_status_tally(const struct step_status *step, struct progress *progress)
{
    for (int state = 0; state < STATE_COUNT; state++)
        progress->indices[state] += idset_count(&step->indices[state]);
}

uint64_t step_status_count(const struct step_status *step)
{
    uint64_t count = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        count += idset_count(&step->indices[state]);
    return count;
}

void step_status_transfer(struct wire *wire, struct step_status *step)
{
    wire_text(wire, &step->name);
    WIRE_BOUNDED(wire, step->state, STATE_COUNT);
    wire_bool(wire, &step->indexed);
    wire_int(wire, &step->tasks);
    wire_text(wire, &step->why);
    for (int state = 0; state < STATE_COUNT; state++)
        wire_idset(wire, &step->indices[state]);
}

void step_status_clear(struct step_status *step)
{
    free(step->name);
    free(step->why);
    for (int state = 0; state < STATE_COUNT; state++)
        idset_clear(&step->indices[state]);
}

void job_status_transfer(struct wire *wire, struct job_status *status)
{
    wire_int64(wire, &status->id);
    wire_text(wire, &status->name);
    WIRE_BOUNDED(wire, status->state, STATE_COUNT);
    wire_int(wire, &status->exit_code);
    wire_strings(wire, &status->verdict);
    wire_text(wire, &status->failed_target);
    WIRE_ARRAY(wire, status->steps, status->step_count);
    for (size_t i = 0; i < status->step_count; i++)
        step_status_transfer(wire, &status->steps[i]);
}

void job_status_clear(struct job_status *status)
{
    for (size_t i = 0; i < status->step_count; i++)
        step_status_clear(&status->steps[i]);
    free(status->steps);
    free(status->name);
    free(status->failed_target);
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
