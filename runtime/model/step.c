#include "runtime/model/step.h"

#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/allot.h"

static void link_needs(struct step *step)
{
    for (size_t i = 0; i < step->spec->need_count; i++) {
        enum need_kind kind = step->spec->needs[i].kind;
        struct step *needed = step_needed(step, i);
        *ARRAY_PUSH(needed->dependants, needed->dependant_count) = (struct dependant){step, kind};
        needed->has_each_dependants |= kind == NEED_EACH;
        needed->open_users += kind == NEED_READY;
        step->is_handler |= kind == NEED_FAILURE || kind == NEED_ALWAYS;
        step->needs_each |= kind == NEED_EACH;
        step->uses_services |= kind == NEED_READY;
        if (kind == NEED_EACH)
            step->open_each_needs++;
        else if (kind == NEED_READY)
            step->unready_services++;
        else
            step->unmet_needs++;
    }
}

void step_init(struct step *step, struct job *job, int number, const struct step_history *past)
{
    step->job = job;
    step->number = number;
    step->spec = &job->spec.steps[number];
    link_needs(step);
    if (!past)
        return;
    idset_copy(&step->past.done, &past->done);
    step->past.tried = xcalloc(past->tried_count, sizeof *past->tried);
    for (; step->past.tried_count < past->tried_count; step->past.tried_count++)
        idset_copy(&step->past.tried[step->past.tried_count], &past->tried[step->past.tried_count]);
}

static void drop_retries(struct step *step, const struct idset *positions)
{
    struct retry *retry, *next;
    DL_FOREACH_SAFE (step->retries, retry, next) {
        if (positions && !idset_contains(positions, retry->position))
            continue;
        DL_DELETE(step->retries, retry);
        free(retry);
    }
}

void step_clear(struct step *step)
{
    numbering_clear(&step->numbering);
    idset_clear(&step->indices);
    idset_clear(&step->startable);
    for (int state = 0; state < STATE_COUNT; state++)
        idset_clear(&step->positions[state]);
    drop_retries(step, NULL);
    step_history_clear(&step->past);
    items_clear(&step->items);
    free(step->dependants);
    free(step->claims);
    free(step->trouble);
    free(step->address);
}

void step_number(struct step *step, const struct idset *indices)
{
    step->is_numbered = true;
    idset_copy(&step->indices, indices);
    numbering_init(&step->numbering, &step->indices);
    idset_add_range(&step->positions[STATE_WAITING], 0, step->numbering.last_position);
    step->job->progress.indices[STATE_WAITING] += (uint64_t)step->numbering.last_position + 1;
    if (!step->needs_each)
        idset_copy(&step->startable, &step->positions[STATE_WAITING]);
    struct idset done = {0};
    numbering_locate(&step->numbering, &step->past.done, &done);
    step_drop_waiting(step, &done, STATE_DONE);
    idset_clear(&done);
    idset_clear(&step->past.done);
}

void step_touch(struct model *model, struct step *step)
{
    LIST_KEEP(model->touched, step, touched_prev, touched_next, true);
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

uint64_t step_drop_waiting(struct step *step, const struct idset *positions, enum state to)
{
    if (!step->is_numbered && !positions && step->unnumbered_state == STATE_WAITING)
        step->unnumbered_state = to;
    struct idset dropped = {0};
    idset_copy(&dropped, positions ? positions : &step->positions[STATE_WAITING]);
    if (positions)
        idset_intersect(&dropped, &step->positions[STATE_WAITING]);
    idset_subtract(&step->positions[STATE_WAITING], &dropped);
    idset_subtract(&step->startable, &dropped);
    idset_unite(&step->positions[to], &dropped);
    drop_retries(step, &dropped);
    uint64_t count = idset_count(&dropped);
    count_move(step, count, STATE_WAITING, to);
    idset_clear(&dropped);
    return count;
}

/* A step's delay never changes, so its retries fall due in order. */
void step_add_retry(struct step *step, struct retry retry)
{
    struct retry *queued = xcalloc(1, sizeof *queued);
    *queued = retry;
    DL_APPEND(step->retries, queued);
}

static bool has_due_retry(const struct model *model, const struct step *step)
{
    return step->retries && step->retries->due_ms <= model->now_ms;
}

int step_next_rung(const struct step *step)
{
    return has_due_retry(step->job->model, step) ? step->retries->rung : 0;
}

static int64_t size_at(const struct later_sizes *later, int rung, int64_t first)
{
    return rung > 0 && later->count > 0 ? later->bytes[MIN((size_t)rung, later->count) - 1] : first;
}

/* A retry gets no less than a first attempt would, which a resize may have raised. */
static struct holding holding_at(const struct step *step, int rung)
{
    struct holding holding = step->holding;
    int64_t memory = size_at(&step->spec->later_memory, rung, 0);
    int64_t limit = size_at(&step->spec->later_memory_limits, rung, holding.memory_limit_bytes);
    holding.memory_bytes = MIN(MAX(holding.memory_bytes, memory), MOST_MEMORY / MAX(step->width, 1));
    if (holding.memory_limit_bytes > 0)
        holding.memory_limit_bytes = limit > 0 ? MAX(holding.memory_limit_bytes, limit) : 0;
    return holding;
}

void step_aim(struct step *step, int rung)
{
    struct holding upcoming = holding_at(step, rung);
    if (!holding_equals(&upcoming, &step->upcoming)) {
        step->epoch = 0;
        step->suited_tasks = 0;
    }
    step->upcoming = upcoming;
    if (allot_is_given(step))
        return;
    step->per_task.of[RESOURCE_CORES] = upcoming.cores;
    step->per_task.of[RESOURCE_GPUS] = step->spec->placement.gpus_per_task;
    step->per_task.of[RESOURCE_MEMORY] = upcoming.memory_bytes;
    step->wanted = (struct amounts){{0}};
    amounts_add(&step->wanted, &step->per_task, step->width);
}

bool step_has_startable(const struct model *model, const struct step *step)
{
    return has_due_retry(model, step) || !idset_is_empty(&step->startable);
}

struct retry step_take_startable(const struct model *model, struct step *step)
{
    struct retry *due = has_due_retry(model, step) ? step->retries : NULL;
    if (due) {
        struct retry taken = *due;
        DL_DELETE(step->retries, due);
        free(due);
        return taken;
    }
    struct retry fresh = {.position = idset_next(&step->startable, IDSET_NONE)};
    idset_remove(&step->startable, fresh.position);
    for (size_t k = 0; k < step->past.tried_count && !fresh.last_number; k++)
        if (idset_contains(&step->past.tried[k], numbering_index(&step->numbering, fresh.position)))
            fresh.last_number = (int)k + 1;
    return fresh;
}

bool step_is_sound(const struct step *step)
{
    return step->width > 0 && step->spec->nodes <= step->width;
}

bool step_has(const struct step *step, enum state state)
{
    return step->is_numbered ? !idset_is_empty(&step->positions[state]) : step->unnumbered_state == state;
}

bool step_index_is(const struct step *step, int64_t index, enum state state)
{
    return step->is_numbered &&
           idset_contains(&step->positions[state], numbering_position(&step->numbering, index));
}

enum state step_state(const struct step *step)
{
    return state_of_indices(step->positions, step->unnumbered_state);
}

struct step *step_needed(const struct step *step, size_t need)
{
    return &step->job->steps[step->spec->needs[need].step];
}
