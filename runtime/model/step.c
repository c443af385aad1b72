#include "runtime/model/step.h"

#include <utlist.h>

void step_init(struct step *step, struct job *job, int number)
{
    step->job = job;
    step->number = number;
    step->spec = &job->spec.steps[number];
    step->unmet_needs = step->spec->need_count;
    for (size_t i = 0; i < step->spec->need_count; i++) {
        struct step *needed = &job->steps[step->spec->needs[i].step];
        *ARRAY_PUSH(needed->dependants, needed->dependant_count) = step;
    }
    numbering_init(&step->numbering, &step->spec->indices);
    idset_add_range(&step->positions[STATE_WAITING], 0, step->numbering.last_position);
    job->progress.indices[STATE_WAITING] += (uint64_t)step->numbering.last_position + 1;
}

void step_clear(struct step *step)
{
    numbering_clear(&step->numbering);
    for (int state = 0; state < STATE_COUNT; state++)
        idset_clear(&step->positions[state]);
    free(step->dependants);
}

static void count_move(struct step *step, uint64_t count, enum state from, enum state to)
{
    step->job->progress.indices[from] -= count;
    step->job->progress.indices[to] += count;
}

void step_move(struct step *step, int64_t position, enum state from, enum state to)
{
    idset_remove(&step->positions[from], position);
    idset_add(&step->positions[to], position);
    step->running += (to == STATE_RUNNING) - (from == STATE_RUNNING);
    count_move(step, 1, from, to);
}

uint64_t step_drop_waiting(struct step *step, enum state to)
{
    struct idset *waiting = &step->positions[STATE_WAITING];
    uint64_t count = idset_count(waiting);
    idset_unite(&step->positions[to], waiting);
    idset_clear(waiting);
    count_move(step, count, STATE_WAITING, to);
    return count;
}

static bool has(const struct step *step, enum state state)
{
    return !idset_is_empty(&step->positions[state]);
}

enum state step_state(const struct step *step)
{
    static const enum state precedence[] = {STATE_RUNNING, STATE_WAITING,   STATE_INTERRUPTED,
                                            STATE_FAILED,  STATE_CANCELLED, STATE_SKIPPED};
    for (size_t i = 0; i < COUNT_OF(precedence); i++)
        if (has(step, precedence[i]))
            return precedence[i];
    return STATE_DONE;
}

static void update_queue(struct model *model, struct step *step)
{
    int64_t limit = step->spec->max_running;
    bool may_start =
        step->unmet_needs == 0 && has(step, STATE_WAITING) && (limit == 0 || step->running < limit);
    if (may_start && !step->prev) {
        DL_APPEND(model->queue, step);
    } else if (!may_start && step->prev) {
        DL_DELETE(model->queue, step);
        step->prev = NULL;
    }
}

void step_requeue(struct model *model, struct step *step)
{
    DL_DELETE(model->queue, step);
    DL_APPEND(model->queue, step);
}

/* Steps that end are stacked, not followed by recursion: a chain may be 100,000 long. */
static void review(struct model *model, struct step *step, struct step **ended)
{
    update_queue(model, step);
    if (step->ended || has(step, STATE_WAITING) || has(step, STATE_RUNNING))
        return;
    step->ended = true;
    step->job->open_steps--;
    LL_PREPEND2(*ended, step, next_ended);
}

void step_settle(struct model *model, struct step *step)
{
    struct step *ended = NULL;
    review(model, step, &ended);
    while (ended) {
        const struct step *needed = ended;
        ended = ended->next_ended;
        for (size_t i = 0; i < needed->dependant_count; i++) {
            struct step *dependant = needed->dependants[i];
            if (step_state(needed) == STATE_DONE)
                dependant->unmet_needs--;
            else
                step_drop_waiting(dependant, STATE_SKIPPED);
            review(model, dependant, &ended);
        }
    }
}
