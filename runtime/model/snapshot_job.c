/* A job and its steps, in a snapshot. */
#include "runtime/model/snapshot.h"

#include <limits.h>

#include "runtime/model/admit.h"
#include "runtime/model/allot.h"
#include "runtime/model/jobs.h"
#include "runtime/model/queue.h"
#include "runtime/model/step.h"

static void transfer_retry(struct wire *wire, struct step *step, struct retry *retry)
{
    struct retry read = {0};
    retry = retry ? retry : &read;
    wire_int64(wire, &retry->position);
    wire_check(wire, idset_contains(&step->positions[STATE_WAITING], retry->position));
    WIRE_BOUNDED(wire, retry->last_number, INT_MAX);
    WIRE_BOUNDED(wire, retry->tries, INT_MAX);
    WIRE_BOUNDED(wire, retry->losses, MOST_NODE_LOSSES + 1);
    WIRE_BOUNDED(wire, retry->rung, INT_MAX);
    wire_int64(wire, &retry->due_ms);
    if (retry == &read)
        step_add_retry(step, read);
}

static void transfer_indices(struct wire *wire, struct step *step)
{
    WIRE_BOUNDED(wire, step->unnumbered_state, STATE_COUNT);
    wire_idset(wire, &step->indices);
    if (wire_is_reading(wire) && !idset_is_empty(&step->indices)) {
        step->is_numbered = true;
        numbering_init(&step->numbering, &step->indices);
    }
    uint64_t count = step->is_numbered ? (uint64_t)step->numbering.last_position + 1 : 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        snapshot_set(wire, &step->positions[state], count);
        if (wire_is_reading(wire))
            step->job->progress.indices[state] += idset_count(&step->positions[state]);
    }
    snapshot_set(wire, &step->startable, count);
    SNAPSHOT_EACH(wire, retry, step->retries, next, transfer_retry(wire, step, retry))
    items_transfer(wire, &step->items);
    wire_idset(wire, &step->past.done);
    WIRE_ARRAY(wire, step->past.tried, step->past.tried_count);
    for (size_t i = 0; i < step->past.tried_count; i++)
        wire_idset(wire, &step->past.tried[i]);
}

static void transfer_values(struct wire *wire, struct step *step)
{
    wire_bool(wire, &step->was_resized);
    if (step->was_resized) {
        holding_transfer(wire, &step->holding);
        claims_transfer(wire, step->job->model->pools, &step->claims, &step->claim_count);
        wire_int64(wire, &step->max_running);
        wire_check(wire, step->holding.cores > 0 || allot_is_given(step));
    }
    if (wire_is_reading(wire))
        step_aim(step, step_next_rung(step));
}

static void transfer_step(struct wire *wire, struct step *step)
{
    transfer_indices(wire, step);
    transfer_values(wire, step);
    int64_t *const numbers[] = {&step->running,         &step->failures,         &step->unmet_needs,
                                &step->open_each_needs, &step->unready_services, &step->open_users,
                                &step->home_id};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_int64(wire, numbers[i]);
    WIRE_BOUNDED(wire, step->starts_in_turn, INT_MAX);
    bool *const flags[] = {&step->was_killed,
                           &step->ended,
                           &step->has_skipped_unfreed,
                           &step->is_vetted,
                           &step->has_called_services,
                           &step->is_wanted,
                           &step->is_ready,
                           &step->was_ready};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        wire_bool(wire, flags[i]);
    wire_int(wire, &step->port);
    wire_text(wire, &step->address);
    wire_text(wire, &step->trouble);
    if (wire_is_reading(wire))
        step->job->open_steps -= step->ended;
}

static void transfer_turn(struct wire *wire, struct job *job, const struct step *step)
{
    int64_t number = wire_bounded(wire, step ? step->number : 0, (int64_t)job->spec.step_count);
    if (step || wire->failed)
        return;
    wire_check(wire, step_has_startable(job->model, &job->steps[number]));
    queue_keep(job->model, &job->steps[number], true);
}

static struct job *transfer_head(struct wire *wire, struct model *model, struct job *job)
{
    int64_t id = job ? job->id : 0;
    struct job_spec spec = {0};
    wire_int64(wire, &id);
    job_spec_transfer(wire, job ? &job->spec : &spec);
    if (job)
        return job;
    wire_check(wire, !model_job(model, id));
    if (!wire->failed) {
        job = job_create(model, &spec, NULL, NULL);
        job_enter(job, id);
    }
    job_spec_clear(&spec);
    return job;
}

static void transfer_mishaps(struct wire *wire, struct job *job)
{
    WIRE_ARRAY(wire, job->mishaps, job->mishap_count);
    wire_check(wire, job->mishap_count <= MOST_MISHAPS);
    for (size_t i = 0; i < job->mishap_count; i++) {
        struct mishap *mishap = &job->mishaps[i];
        wire_int64(wire, &mishap->number);
        WIRE_BOUNDED(wire, mishap->step, (int64_t)job->spec.step_count);
        wire_int64(wire, &mishap->index);
        wire_text(wire, &mishap->text);
        wire_check(wire, mishap->text);
    }
}

void snapshot_job(struct wire *wire, struct model *model, struct job *job)
{
    job = transfer_head(wire, model, job);
    if (!job)
        return;
    wire_int(wire, &job->exit_code);
    wire_text(wire, &job->failed_target);
    wire_strings(wire, &job->verdict);
    transfer_mishaps(wire, job);
    wire_int(wire, &job->stop_signal);
    wire_bool(wire, &job->was_cancelled);
    wire_bool(wire, &job->was_killed);
    wire_bool(wire, &job->is_abandoned);
    for (size_t i = 0; i < job->spec.step_count; i++)
        transfer_step(wire, &job->steps[i]);
    if (wire_is_reading(wire))
        admit_weigh(job);
    SNAPSHOT_EACH(wire, step, job->queue, next, transfer_turn(wire, job, step))
}
