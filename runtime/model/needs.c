#include "runtime/model/needs.h"

#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#include "runtime/model/clashes.h"
#include "runtime/model/failure.h"
#include "runtime/model/queue.h"
#include "runtime/model/search.h"
#include "runtime/model/step.h"
#include "runtime/model/stop.h"
#include "runtime/model/waiters.h"

/* Needs tend to be met in the order in which they are written. Looking in a scattered one finds an unmet need
 * early, so a step that follows N others costs N log N for each index and not N squared. */
static bool each_needs_are_met(const struct step *step, int64_t index)
{
    static const uint64_t prime = 2654435761;
    size_t count = step->spec->need_count;
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = (size_t)((turn + 1) * prime % count);
        if (step->spec->needs[i].kind == NEED_EACH && !step_index_is(step_needed(step, i), index, STATE_DONE))
            return false;
    }
    return true;
}

static void free_if_met(struct step *step, int64_t index)
{
    if (step_index_is(step, index, STATE_WAITING) && each_needs_are_met(step, index))
        idset_add(&step->startable, numbering_position(&step->numbering, index));
}

void needs_index_ended(struct model *model, struct step *step, int64_t index)
{
    struct step **skipped = NULL;
    size_t count = 0;
    for (; step; step = count ? skipped[--count] : NULL) {
        bool succeeded = step->has_each_dependants && step_index_is(step, index, STATE_DONE);
        for (size_t i = 0; step->has_each_dependants && i < step->dependant_count; i++) {
            struct step *dependant = step->dependants[i].step;
            if (step->dependants[i].kind != NEED_EACH || !step_index_is(dependant, index, STATE_WAITING))
                continue;
            step_touch(model, dependant);
            if (succeeded) {
                free_if_met(dependant, index);
            } else {
                step_move(dependant, numbering_position(&dependant->numbering, index), STATE_WAITING,
                          STATE_SKIPPED);
                *ARRAY_PUSH(skipped, count) = dependant;
            }
        }
    }
    free(skipped);
}

/* Offers `step` each index that `needed` has done. */
static void catch_up(struct step *step, const struct step *needed)
{
    const struct idset *done = &needed->positions[STATE_DONE];
    for (int64_t position = IDSET_NONE; (position = idset_next(done, position)) != IDSET_NONE;)
        free_if_met(step, numbering_index(&needed->numbering, position));
}

void needs_number(struct model *model, struct step *step, const struct idset *indices)
{
    step_number(step, indices);
    step_touch(model, step);
    for (size_t i = 0; i < step->spec->need_count; i++) {
        if (step->spec->needs[i].kind == NEED_EACH) {
            catch_up(step, step_needed(step, i));
            break;
        }
    }
    for (size_t i = 0; i < step->dependant_count; i++) {
        if (step->dependants[i].kind == NEED_EACH) {
            catch_up(step->dependants[i].step, step);
            step_touch(model, step->dependants[i].step);
        }
    }
}

void needs_set_ready(struct model *model, struct step *service, bool is_ready)
{
    if (service->is_ready == is_ready)
        return;
    service->is_ready = is_ready;
    for (size_t i = 0; i < service->dependant_count; i++) {
        service->dependants[i].step->unready_services += is_ready ? -1 : 1;
        step_touch(model, service->dependants[i].step);
    }
}

static bool meets(const struct step *needed, enum need_kind kind)
{
    if (kind == NEED_FAILURE)
        return step_has(needed, STATE_FAILED) || (needed->was_killed && step_has(needed, STATE_CANCELLED));
    return kind == NEED_ALWAYS || step_state(needed) == STATE_DONE;
}

static void hear_of_end(struct model *model, const struct step *needed, struct dependant dependant)
{
    struct step *step = dependant.step;
    step_touch(model, step);
    if (dependant.kind == NEED_EACH)
        step->open_each_needs--;
    else if (meets(needed, dependant.kind))
        step->unmet_needs -= dependant.kind != NEED_READY;
    else if (dependant.kind == NEED_READY && step_state(needed) != STATE_SKIPPED)
        stop_step(model, step,
                  &(struct stop){.signal = SIGTERM,
                                 .outcome = STATE_CANCELLED,
                                 .is_kill = step_has(needed, STATE_FAILED)});
    else
        step_drop_waiting(step, NULL, STATE_SKIPPED);
}

/* Tells its services that it is about to need them, or that it never will again. */
static void tell_services(struct model *model, const struct step *step, bool has_ended)
{
    for (size_t i = 0; i < step->spec->need_count; i++) {
        struct step *service = step_needed(step, i);
        if (step->spec->needs[i].kind != NEED_READY)
            continue;
        service->is_wanted |= !has_ended;
        service->open_users -= has_ended;
        step_touch(model, service);
    }
}

/* Once every step that it needs with "each" has ended, an index that has not been freed never will be. */
static void skip_unfreed(struct step *step)
{
    struct idset unfreed = {0};
    idset_copy(&unfreed, &step->positions[STATE_WAITING]);
    idset_subtract(&unfreed, &step->startable);
    const struct retry *retry;
    DL_FOREACH (step->retries, retry)
        idset_remove(&unfreed, retry->position);
    bool awaits_list = !step->is_numbered && step->spec->indices_from == NO_STEP;
    if (!awaits_list)
        step_drop_waiting(step, step->is_numbered ? &unfreed : NULL, STATE_SKIPPED);
    step->has_skipped_unfreed = !awaits_list;
    idset_clear(&unfreed);
}

static int check_each(const struct step *step, const struct step *needed, struct error *error)
{
    struct idset common = {0};
    idset_copy(&common, &step->indices);
    idset_intersect(&common, &needed->indices);
    uint64_t missing = idset_count(&step->indices) - idset_count(&common);
    idset_clear(&common);
    if (missing > 0)
        return error_set(error, "it needs each of its indices in \"%s\", which lacks %" PRIu64 " of them",
                         needed->spec->name, missing);
    return 0;
}

/* What the workflow's reader cannot check until files have given their lists. */
static void vet(struct model *model, struct step *step)
{
    struct error error;
    int result = 0;
    for (size_t i = 0; i < step->spec->need_count && result == 0; i++)
        if (step->spec->needs[i].kind == NEED_EACH)
            result = check_each(step, step_needed(step, i), &error);
    step->is_vetted = true;
    for (size_t i = 0; i < step->dependant_count; i++)
        step_touch(model, step->dependants[i].step);
    if (step_has(step, STATE_WAITING) && (result < 0 || clashes_check(step, &error) < 0))
        step_fail(model, step, error.text, EXIT_MUSTER);
}

static bool lacks_list(const struct step *step)
{
    return step->spec->list.kind != LISTING_NONE && step->items.value_count == 0;
}

static bool can_be_vetted(const struct step *step)
{
    for (size_t i = 0; i < step->spec->need_count && step->needs_each; i++)
        if (step->spec->needs[i].kind == NEED_EACH && !step_needed(step, i)->is_vetted)
            return false;
    return step->is_numbered && !lacks_list(step);
}

static void draw_conclusions(struct model *model, struct step *step)
{
    const struct step_spec *spec = step->spec;
    const struct step *source = spec->indices_from == NO_STEP ? NULL : &step->job->steps[spec->indices_from];
    if (source && source->is_numbered && !step->is_numbered && step_has(step, STATE_WAITING))
        needs_number(model, step, &source->indices);
    if (!step->is_vetted && can_be_vetted(step))
        vet(model, step);
    if (step->needs_each && step->open_each_needs == 0 && !step->has_skipped_unfreed)
        skip_unfreed(step);
    if (spec->service && step->open_users == 0) {
        step_drop_waiting(step, NULL, step->is_wanted ? STATE_DONE : STATE_SKIPPED);
        stop_attempts(model, step, NULL, &(struct stop){.signal = SIGTERM, .outcome = STATE_DONE});
    }
}

static void update_queues(struct model *model, struct step *step)
{
    const struct step_spec *spec = step->spec;
    bool is_due =
        step->unmet_needs == 0 && (!spec->service || step->is_wanted) && step_has(step, STATE_WAITING);
    if (is_due && !step->has_called_services) {
        step->has_called_services = true;
        tell_services(model, step, false);
    }
    is_due &= step->unready_services == 0 && step->job->turn > 0;
    bool may_start = is_due && step->is_vetted && step_has_startable(model, step) &&
                     (step->max_running == 0 || step->running < step->max_running);
    step_aim(step, step_next_rung(step));
    bool is_stranded = may_start && search_is_hopeless(step);

    LIST_KEEP(model->to_load, step, load_prev, load_next, is_due && lacks_list(step));
    LIST_KEEP(model->stranded, step, stranded_prev, stranded_next, is_stranded);
    queue_keep(model, step, may_start && !is_stranded);
    queue_keep_delayed(model, step);
}

static void review(struct model *model, struct step *step)
{
    if (step->ended)
        return;
    draw_conclusions(model, step);
    update_queues(model, step);
    if (step_has(step, STATE_WAITING) || step_has(step, STATE_RUNNING))
        return;
    step->ended = true;
    if (--step->job->open_steps == 0 && step->job->turn > 0)
        DL_APPEND(model->to_finish, step->job);
    tell_services(model, step, true);
    for (size_t i = 0; i < step->dependant_count; i++)
        hear_of_end(model, step, step->dependants[i]);
}

static int widest_first(const struct step *a, const struct step *b)
{
    int64_t more = b->wanted.of[RESOURCE_CORES] - a->wanted.of[RESOURCE_CORES];
    return (more > 0) - (more < 0);
}

/* Steps join the queue in this order. Narrow work fits the gaps that wide work leaves, where the reverse has
 * cores stand idle until enough are free. */
static void sort_touched(struct model *model)
{
    const struct step *step = model->touched;
    while (step->touched_next && widest_first(step, step->touched_next) <= 0)
        step = step->touched_next;
    if (step->touched_next)
        DL_SORT2(model->touched, widest_first, touched_prev, touched_next);
}

void model_settle(struct model *model)
{
    do {
        for (const struct step *last = NULL; model->touched;) {
            if (!last) {
                sort_touched(model);
                last = model->touched->touched_prev;
            }
            struct step *step = model->touched;
            last = step == last ? NULL : last;
            LIST_KEEP(model->touched, step, touched_prev, touched_next, false);
            review(model, step);
        }
    } while (waiters_review(model));
}
