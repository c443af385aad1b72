#include "runtime/model/shape.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/model/allot.h"

struct shape shape_of(const struct step *step)
{
    int width = step->width;
    int nodes = step->spec->nodes;
    int each = MIN(step->spec->tasks_per_node, width);
    if (each)
        return (struct shape){each, width / each, width % each, width % each > 0};
    if (nodes && width % nodes)
        return (struct shape){width / nodes + 1, width % nodes, width / nodes, nodes - width % nodes};
    if (nodes)
        return (struct shape){width / nodes, nodes};
    return step->fits_one_node ? (struct shape){width, 1} : (struct shape){0};
}

bool region_next(const struct step *step, enum view view, struct region *region)
{
    const struct step_spec *spec = step->spec;
    const struct bin *all = step->job->model->catalog.bins[view];
    const struct bin *first = region->first ? region->end : all;
    while (first && spec->group && strcmp(bin_group(first), spec->group) != 0)
        first = first->next;
    if (first) {
        *region = (struct region){first, bin_after_group(first)};
        return true;
    }
    if (!spec->spans_groups || spec->group || !region->first || region->first == all)
        return false;
    *region = (struct region){all, .spans = true};
    return true;
}

bool shape_outlasts(const struct step *step, const struct bin *bin)
{
    int64_t timeout_ms = step->upcoming.timeout_ms;
    return timeout_ms > 0 && bin->ends_ms != INT64_MAX &&
           timeout_ms > bin->ends_ms - step->job->model->now_ms;
}

int shape_room(const struct step *step, const struct bin *bin)
{
    return !step->ignores_ends && shape_outlasts(step, bin) ? 0 : allot_room(step, &bin->amounts);
}

void census_add(struct census *census, struct shape shape, int room, int64_t nodes)
{
    census->nodes += nodes;
    census->large_nodes += room >= shape.large ? nodes : 0;
    census->small_nodes += room >= (shape.small_count ? shape.small : shape.large) ? nodes : 0;
    census->room += room * nodes;
}

struct census shape_census(const struct step *step, struct shape shape, struct region region)
{
    struct census census = {0};
    for (const struct bin *bin = region.first; bin != region.end; bin = bin->next) {
        census_add(&census, shape, shape_room(step, bin), bin->count);
        amounts_raise(&census.most, &bin->amounts);
    }
    return census;
}

bool census_allows(const struct step *step, struct shape shape, const struct census *census)
{
    return census->room >= step->width && census->large_nodes >= shape.large_count &&
           census->small_nodes >= shape.large_count + shape.small_count;
}

bool shape_may_fit(const struct step *step, enum view view)
{
    if (allot_is_given(step))
        return true;
    struct shape shape = shape_of(step);
    for (struct region region = {0}; region_next(step, view, &region);) {
        struct census census = shape_census(step, shape, region);
        if (census_allows(step, shape, &census))
            return true;
    }
    return false;
}
