#include "workflows/inherit.h"

#include <inttypes.h>
#include <string.h>

#include "workflows/bounds.h"
#include "workflows/lists.h"
#include "workflows/needs.h"

/* The step behind a need of kind `each`, or NULL for another kind. */
static const struct step_spec *followed(const struct draft *draft, size_t need)
{
    const struct need *which = &draft->step->needs[need];
    return which->kind == NEED_EACH ? &draft->reader->job->steps[which->step] : NULL;
}

/* Counts the work of copying or comparing a set, and returns false once there has been too much. */
static bool afford(struct draft *draft, size_t need, const struct idset *set)
{
    struct reader *reader = draft->reader;
    if (reader->spelled_ranges > MOST_SPELLED_RANGES)
        return false;
    if (idset_range_count(set) > 1)
        reader->spelled_ranges += idset_range_count(set);
    if (reader->spelled_ranges <= MOST_SPELLED_RANGES)
        return true;
    diagnose(draft->list, needs_position(draft, need),
             "needs of kind each pass on more than the limit of %d ranges", MOST_SPELLED_RANGES);
    advise(draft->list, "use indices with fewer gaps, or list the items in \"each-row\"");
    return false;
}

/* Lower is better: the fewest known indices, then those of a file, and last a step that has none. */
static uint64_t rank_as_source(const struct step_spec *step)
{
    if (!step->indexed)
        return UINT64_MAX;
    return idset_is_empty(&step->indices) ? UINT64_MAX - 1 : idset_count(&step->indices);
}

/* Returns the step that the indices were taken from, or NULL. */
static const struct step_spec *take_indices(struct draft *draft)
{
    struct step_spec *step = draft->step;
    const struct step_spec *source = NULL;
    uint64_t best = 0;
    for (size_t i = 0; i < step->need_count; i++) {
        const struct step_spec *other = followed(draft, i);
        if (!other || !afford(draft, i, &other->indices))
            continue;
        uint64_t rank = rank_as_source(other);
        if (!source || rank < best) {
            source = other;
            best = rank;
        }
    }
    step->indexed = source && source->indexed;
    if (!step->indexed) {
        idset_add(&step->indices, 0);
    } else if (idset_is_empty(&source->indices)) {
        step->indices_from = (int)(source - draft->reader->job->steps);
        step->list.start = source->list.start;
    } else {
        idset_copy(&step->indices, &source->indices);
    }
    return source;
}

/* The least member of `set` that `other` lacks, or IDSET_NONE. Takes a few turns for each range of the two.
 */
static int64_t first_missing(const struct idset *set, const struct idset *other)
{
    size_t mine = 0;
    size_t theirs = 0;
    int64_t id = idset_next(set, IDSET_NONE);
    while (id != IDSET_NONE && idset_contains(other, id)) {
        while (idset_range(set, mine).last < id)
            mine++;
        while (idset_range(other, theirs).last < id)
            theirs++;
        struct idrange a = idset_range(set, mine);
        struct idrange b = idset_range(other, theirs);
        if (a.stride % b.stride == 0)
            id = a.last < b.last ? a.last : b.last;
        id = idset_next(set, id);
    }
    return id;
}

static void check_need(struct draft *draft, size_t need, const struct step_spec *other)
{
    const struct step_spec *step = draft->step;
    if (idset_is_empty(&other->indices) || !afford(draft, need, &step->indices) ||
        !afford(draft, need, &other->indices))
        return;
    int64_t missing = first_missing(&step->indices, &other->indices);
    if (missing == IDSET_NONE && (other->indexed || step->indices_from == NO_STEP))
        return;
    if (missing == IDSET_NONE)
        diagnose(draft->list, needs_position(draft, need),
                 "\"%s\" needs each index of \"%s\", which has none", step->name, other->name);
    else
        diagnose(draft->list, needs_position(draft, need),
                 "%s/%" PRId64 " needs %s/%" PRId64 ", which does not exist", step->name, missing,
                 other->name, missing);
    advise(draft->list, "%s",
           other->indexed ? "give both steps the same indices, or use success to wait for the whole step"
                          : "use success to wait for a step without indices");
}

/* Steps that share a list through `defaults` or an alias give the same values. */
static bool is_same_list(const struct draft *a, const struct draft *b)
{
    return a == b || (a->indices->value == b->indices->value && a->step->list.kind == b->step->list.kind &&
                      a->step->list.start == b->step->list.start);
}

static void add_list(struct draft *draft, int owner)
{
    struct step_spec *step = draft->step;
    const struct draft *drafts = draft->reader->drafts;
    for (size_t i = 0; i < step->list_step_count; i++) {
        if (!is_same_list(&drafts[step->list_steps[i]], &drafts[owner]))
            continue;
        memmove(step->list_steps + i, step->list_steps + i + 1,
                (step->list_step_count - i - 1) * sizeof owner);
        step->list_steps[step->list_step_count - 1] = owner;
        return;
    }
    if (step->list_step_count < MOST_LISTS) {
        *ARRAY_PUSH(step->list_steps, step->list_step_count) = owner;
        return;
    }
    diagnose(draft->list, draft->name->at, "step \"%s\" takes variables from more than the limit of %d lists",
             step->name, MOST_LISTS);
    advise(draft->list, "let the steps inherit one list, in place of each having its own");
}

void inherit(struct draft *draft)
{
    struct step_spec *step = draft->step;
    step->indexed = draft->indices || draft->picked;
    const struct step_spec *source = step->indexed ? NULL : take_indices(draft);
    for (size_t i = 0; i < step->need_count && diagnostics_admit(draft->list, draft->name->at); i++) {
        const struct step_spec *other = followed(draft, i);
        if (!other || other == step)
            continue;
        if (other != source)
            check_need(draft, i, other);
        for (size_t n = 0; n < other->list_step_count; n++)
            add_list(draft, other->list_steps[n]);
    }
    if (lists_has_own(draft))
        add_list(draft, (int)draft->position);
}
