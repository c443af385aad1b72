/* Whether new nodes would be of use. */
#include "runtime/model/model.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/queue.h"
#include "runtime/model/search.h"
#include "runtime/model/shortage.h"
#include "runtime/model/step.h"
#include "runtime/model/waiters.h"

static bool spans(const struct step *step)
{
    return step->spec->spans_groups && !step->spec->group;
}

static bool could_hold(const struct prospect *prospect, const struct step *step)
{
    /* A world waits for a node that can hold all of it only while there is one that lasts. */
    struct step supposed = *step;
    supposed.fits_one_node &= !step->ignores_ends;
    supposed.ignores_ends = false;
    struct shape shape = shape_of(&supposed);
    struct census census = {0};
    int room = prospect->each ? allot_room(step, prospect->each) : step->width;
    census_add(&census, shape, room, MIN(prospect->most_nodes, MOST_TASKS));
    if (room < MAX(shape.small_count ? shape.small : shape.large, 1) || prospect->most_nodes < 1)
        return false;
    for (const struct bin *bin = step->job->model->catalog.bins[VIEW_OFFERED]; spans(step) && bin;
         bin = bin->next)
        if (strcmp(bin_group(bin), prospect->group) != 0)
            census_add(&census, shape, shape_room(&supposed, bin), bin->count);
    return census_allows(step, shape, &census);
}

static bool could_ever_use(const struct prospect *prospect, struct step *step)
{
    const char *group = step->spec->group;
    if (allot_is_given(step) || !step_is_sound(step) || (group && strcmp(group, prospect->group) != 0) ||
        (prospect->lasts_ms && step->spec->timeout_ms > prospect->lasts_ms))
        return false;
    search_assess(step);
    /* The rest of a world that spans groups may come from another burst. */
    return (!prospect->each && spans(step)) || could_hold(prospect, step);
}

static bool could_use(const struct prospect *prospect, struct step *step)
{
    if (!claims_are_free(step->claims, step->claim_count) || waiters_hold_back(step) ||
        !could_ever_use(prospect, step))
        return false;
    return step->stranded_prev ||
           !search_nodes(&(struct search){step, VIEW_FREE, &step->job->model->scratch->trial});
}

bool model_lacks_nodes(const struct model *model, const struct prospect *prospect)
{
    for (struct step *step = model->stranded; step; step = step->stranded_next)
        if (could_use(prospect, step))
            return true;
    for (struct step *step = queue_first(model); step; step = queue_next(step))
        if (could_use(prospect, step))
            return true;
    return false;
}

static bool has_hope(struct step *step, const struct prospect *prospects, size_t count)
{
    bool awaits_join = !shortage_has_nodes(step);
    for (const struct prospect *prospect = prospects; prospect < prospects + count; prospect++) {
        if (could_ever_use(prospect, step))
            return true;
        awaits_join &= !step->spec->group || strcmp(step->spec->group, prospect->group) != 0;
    }
    search_assess(step);
    return step->is_possible || awaits_join;
}

struct step *model_beyond_help(const struct model *model, const struct prospect *prospects, size_t count,
                               bool is_growing)
{
    struct step *step = model->stranded;
    while (step && ((is_growing && spans(step)) || has_hope(step, prospects, count)))
        step = step->stranded_next;
    return step;
}
