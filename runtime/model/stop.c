#include "runtime/model/stop.h"

#include <signal.h>
#include <utlist.h>

#include "runtime/model/attempt.h"
#include "runtime/model/step.h"

void stop_attempts(struct model *model, struct step *step, const struct idset *positions, struct stop *stop)
{
    struct attempt *attempt;
    DL_FOREACH (step->attempts, attempt)
        if (!positions || idset_contains(positions, attempt->position))
            stop->stopped[STATE_RUNNING] += attempt_stop(model, attempt, stop->signal, stop->outcome);
}

static void stop_positions(struct model *model, struct step *step, const struct idset *positions,
                           struct stop *stop)
{
    step->was_killed |= stop->is_kill;
    stop->stopped[STATE_WAITING] += step_drop_waiting(step, positions, stop->outcome);
    stop_attempts(model, step, positions, stop);
    step_touch(model, step);
}

void stop_step(struct model *model, struct step *step, struct stop *stop)
{
    if (!step->ended)
        stop_positions(model, step, NULL, stop);
}

/* A handler that is to run needs its services too. */
static void stop_all(struct model *model, struct job *job, struct stop *stop,
                     bool (*spares)(const struct step *step))
{
    int *order = job_spec_order(&job->spec);
    for (size_t i = job->spec.step_count; i-- > 0;) {
        struct step *step = &job->steps[order[i]];
        bool is_spared = !step->ended && (step->is_spared || (spares && spares(step)));
        step->is_spared = false;
        for (size_t n = 0; is_spared && n < step->spec->need_count; n++)
            step_needed(step, n)->is_spared |= step->spec->needs[n].kind == NEED_READY;
        if (!is_spared)
            stop_step(model, step, stop);
    }
    free(order);
}

static bool is_handler(const struct step *step)
{
    return step->is_handler;
}

static bool is_untriggered_handler(const struct step *step)
{
    return step->is_handler && step->unmet_needs > 0;
}

/* A second time there is nothing to stop, and each handler that fails would go through every step. */
void stop_all_but_handlers(struct model *model, struct job *job, struct stop *stop)
{
    if (!job->was_killed)
        stop_all(model, job, stop, is_handler);
    job->was_killed = true;
}

/* A first cancellation leaves the handlers that are yet to be triggered, so that they can tidy up after it.
 */
void stop_for_signal(struct model *model, struct job *job, int signal)
{
    if (job->open_steps == 0)
        return;
    bool spares_handlers = signal == SIGINT && !job->stop_signal;
    job->stop_signal = job->stop_signal ? job->stop_signal : signal;
    job->is_abandoned |= signal == SIGKILL;
    job->exit_code = job->exit_code ? job->exit_code : 128 + signal;
    /* A direct launch stands in for its program, which gets the signal itself unless a reader was lost. */
    bool passed_on = signal == SIGKILL || (job->spec.direct && signal != SIGPIPE);
    struct stop stop = {.signal = passed_on ? signal : SIGTERM,
                        .outcome = job->stop_signal == SIGINT ? STATE_CANCELLED : STATE_INTERRUPTED};
    stop_all(model, job, &stop, spares_handlers ? is_untriggered_handler : NULL);
}

void stop_for_cancel(struct model *model, struct job *job, int number, const struct idset *indices)
{
    if (number < 0) {
        job->was_cancelled |= !job->stop_signal;
        stop_for_signal(model, job, SIGINT);
        return;
    }
    if ((size_t)number >= job->spec.step_count || job->steps[number].ended)
        return;
    struct step *step = &job->steps[number];
    struct stop stop = {.signal = SIGTERM, .outcome = STATE_CANCELLED};
    struct idset positions = {0};
    if (step->is_numbered)
        numbering_locate(&step->numbering, indices, &positions);
    stop_positions(model, step, idset_is_empty(indices) ? NULL : &positions, &stop);
    idset_clear(&positions);
    if (stop.stopped[STATE_WAITING] || stop.stopped[STATE_RUNNING] || step_has(step, STATE_CANCELLED)) {
        job->was_cancelled = true;
        job->exit_code = job->exit_code ? job->exit_code : 128 + SIGINT;
    }
}
