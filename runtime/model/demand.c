/* Whether new nodes would be of use. */
#include "runtime/model/model.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/queue.h"
#include "runtime/model/search.h"
#include "runtime/model/step.h"
#include "runtime/model/waiters.h"

struct prospect {
    const char *group;
    const struct amounts *each;
    int64_t most_nodes;
    int64_t lasts_ms;
};

static bool could_hold(const struct prospect *prospect, const struct step *step)
{
    /* A world waits for a node that can hold all of it only while there is one that lasts. */
    struct step supposed = *step;
    supposed.fits_one_node &= !step->ignores_ends;
    supposed.ignores_ends = false;
    struct shape shape = shape_of(&supposed);
    struct census census = {0};
    int room = allot_room(step, prospect->each);
    census_add(&census, shape, room, MIN(prospect->most_nodes, MOST_TASKS));
    if (room < MAX(shape.small_count ? shape.small : shape.large, 1) || prospect->most_nodes < 1)
        return false;
    bool spans = step->spec->spans_groups && !step->spec->group;
    for (const struct bin *bin = step->job->model->catalog.bins[VIEW_OFFERED]; spans && bin; bin = bin->next)
        if (strcmp(bin_group(bin), prospect->group) != 0)
            census_add(&census, shape, shape_room(&supposed, bin), bin->count);
    return census_allows(step, shape, &census);
}

static bool could_use(const struct prospect *prospect, struct step *step)
{
    const char *group = step->spec->group;
    if (allot_is_given(step) || !step_is_sound(step) || (group && strcmp(group, prospect->group) != 0) ||
        !claims_are_free(step->claims, step->claim_count) || waiters_hold_back(step))
        return false;
    if (prospect->lasts_ms && step->spec->timeout_ms > prospect->lasts_ms)
        return false;
    search_assess(step);
    if (prospect->each && !could_hold(prospect, step))
        return false;
    return step->stranded_prev ||
           !search_nodes(&(struct search){step, VIEW_FREE, &step->job->model->scratch->trial});
}

bool model_lacks_nodes(const struct model *model, const char *group, const struct amounts *each,
                       int64_t most_nodes, int64_t lasts_ms)
{
    const struct prospect prospect = {group, each, most_nodes, lasts_ms};
    for (struct step *step = model->stranded; step; step = step->stranded_next)
        if (could_use(&prospect, step))
            return true;
    for (struct step *step = queue_first(model); step; step = queue_next(step))
        if (could_use(&prospect, step))
            return true;
    return false;
}
