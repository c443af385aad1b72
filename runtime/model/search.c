#include "runtime/model/search.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/step.h"

/* How many busy nodes of a bin may turn out not to suit before the rest are passed over. */
#define MOST_MISSES 8

/* A search within one region. */
struct quest {
    const struct search *search;
    struct region region;
    uint64_t mark; /* of the nodes that it has chosen */
    int left;      /* tasks */
};

uint64_t mark_create(const struct model *model)
{
    return ++model->scratch->last_mark;
}

void choice_add(struct choice *choice, struct share share)
{
    if (choice->count == choice->capacity) {
        choice->capacity = MAX(choice->capacity * 2, 4);
        choice->shares = xreallocarray(choice->shares, choice->capacity, sizeof *choice->shares);
    }
    choice->shares[choice->count++] = share;
}

static bool is_available(const struct quest *quest, struct share share)
{
    const struct search *search = quest->search;
    const struct node *node = share.node;
    if (node->chosen_mark == quest->mark)
        return false;
    bool has_holds = search->holds && node->held_mark == search->holds;
    uint64_t promise_mark = search->view == VIEW_FREE ? search->step->job->model->promise_mark : 0;
    if (!has_holds && !promise_mark)
        return true;
    struct amounts wanted = allot_amounts(search->step, share);
    for (int i = 0; i < RESOURCE_COUNT; i++) {
        int64_t held = (has_holds ? node->held.of[i] : 0) + sum_get(&node->sums[i].promised, promise_mark);
        if (wanted.of[i] > 0 && node->free.of[i] - wanted.of[i] < held)
            return false;
    }
    return true;
}

/* The share suits the idle node, which has the amounts. */
static bool take(struct quest *quest, struct share share)
{
    const struct search *search = quest->search;
    if (search->view == VIEW_FREE && !share.node->filings[VIEW_FREE].bin->is_idle &&
        !allot_fits(search->step, share))
        return false;
    choice_add(search->choice, share);
    if (search->accepts && !search->accepts(search->step, search->choice)) {
        search->choice->count--;
        return false;
    }
    share.node->chosen_mark = quest->mark;
    quest->left -= share.tasks;
    return true;
}

static bool suits(const struct quest *quest, const struct bin *bin, int tasks)
{
    struct error ignored;
    struct step *step = quest->search->step;
    return shape_room(step, bin) >= tasks &&
           allot_try_idle(step, (struct share){bin->nodes, tasks}, &ignored) == 0;
}

/* Takes `count` shares of `tasks`, each on the fullest node that has room. */
static bool take_equal(struct quest *quest, int tasks, int count)
{
    enum view view = quest->search->view;
    for (const struct bin *bin = quest->region.first; count > 0 && bin != quest->region.end;
         bin = bin->next) {
        if (!suits(quest, bin, tasks))
            continue;
        int64_t chances = quest->search->is_thorough ? bin->count : bin->is_idle ? 1 : MOST_MISSES;
        for (struct node *node = bin->nodes; node && count > 0 && chances > 0;
             node = node->filings[view].next) {
            struct share share = {node, tasks};
            if (!is_available(quest, share))
                continue;
            bool taken = take(quest, share);
            count -= taken;
            chances -= !taken;
        }
    }
    return count == 0;
}

/* Takes the largest share of the node that works, from `most` tasks down to `least`. */
static bool take_most(struct quest *quest, struct node *node, int most, int least)
{
    const struct bin *bin = node->filings[quest->search->view].bin;
    for (struct share share = {node, most}; bin && share.tasks >= least; share.tasks--)
        if (is_available(quest, share) && suits(quest, bin, share.tasks) && take(quest, share))
            return true;
    return false;
}

struct roomy_bin {
    const struct bin *bin;
    int room;
    size_t position;
};

static int by_room(const void *left, const void *right)
{
    const struct roomy_bin *a = left;
    const struct roomy_bin *b = right;
    return a->room != b->room ? b->room - a->room : (a->position > b->position) - (a->position < b->position);
}

/* The roomiest nodes first, and the rest on the fullest node that can hold it. */
static bool take_fewest(struct quest *quest)
{
    struct roomy_bin *bins = NULL;
    size_t count = 0;
    for (const struct bin *bin = quest->region.first; bin != quest->region.end; bin = bin->next) {
        struct roomy_bin roomy = {bin, shape_room(quest->search->step, bin), count};
        while (roomy.room > 0 && !suits(quest, bin, roomy.room))
            roomy.room--;
        if (roomy.room > 0)
            *ARRAY_PUSH(bins, count) = roomy;
    }
    if (count > 1)
        qsort(bins, count, sizeof *bins, by_room);
    bool has_tried_rest = false;
    for (size_t i = 0; i < count; i++) {
        for (struct node *node = bins[i].bin->nodes; node && quest->left > 0;
             node = node->filings[quest->search->view].next) {
            if (quest->left < bins[i].room && !has_tried_rest) {
                has_tried_rest = true;
                take_equal(quest, quest->left, 1);
            }
            take_most(quest, node, MIN(bins[i].room, quest->left), 1);
        }
    }
    free(bins);
    return quest->left == 0;
}

static bool take_shape(struct quest *quest, struct shape shape)
{
    struct node *first = quest->search->first;
    if (first) {
        if (!quest->region.spans && strcmp(first->facts.group, bin_group(quest->region.first)) != 0)
            return false;
        int most = shape.large ? shape.large : allot_room(quest->search->step, &first->offered);
        if (!take_most(quest, first, most, MAX(shape.large, 1)))
            return false;
        shape.large_count--;
    }
    if (!shape.large)
        return take_fewest(quest);
    return take_equal(quest, shape.large, shape.large_count) &&
           take_equal(quest, shape.small, shape.small_count);
}

static struct quest quest_begin(const struct search *search, struct region region)
{
    search->choice->count = 0;
    return (struct quest){search, region, mark_create(search->step->job->model), search->step->width};
}

/* A layout that names no node is for an instance that has one. */
static bool take_given(const struct search *search)
{
    const struct model *model = search->step->job->model;
    const struct layout *layout = &search->step->spec->layout;
    struct quest quest = quest_begin(search, (struct region){0});
    for (int i = 0; i < layout->node_count; i++) {
        struct share share = {layout->nodes ? model_node(model, layout->nodes[i].id) : model->nodes};
        const struct bin *bin = share.node ? share.node->filings[search->view].bin : NULL;
        if (!bin || !bin->is_idle || !is_available(&quest, share) || !take(&quest, share))
            return false;
    }
    for (size_t rank = 0; rank < layout->size; rank++)
        search->choice->shares[layout->tasks[rank].node].tasks++;
    return true;
}

static int by_size(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    return a->tasks != b->tasks ? b->tasks - a->tasks
                                : (a->node->id > b->node->id) - (a->node->id < b->node->id);
}

bool search_nodes(const struct search *search)
{
    const struct step *step = search->step;
    if (allot_is_given(step))
        return take_given(search);
    struct shape shape = shape_of(step);
    for (struct region region = {0}; region_next(step, search->view, &region);) {
        struct census census = shape_census(step, shape, region);
        struct quest quest = quest_begin(search, region);
        if (!census_allows(step, shape, &census) || !take_shape(&quest, shape))
            continue;
        size_t fixed = search->first ? 1 : 0;
        if (search->choice->count > fixed + 1)
            qsort(search->choice->shares + fixed, search->choice->count - fixed, sizeof(struct share),
                  by_size);
        return true;
    }
    return false;
}

static bool fits_idle_nodes(struct step *step, struct choice *choice)
{
    struct search search = {step, VIEW_OFFERED, choice};
    step->fits_one_node = true;
    if (search_nodes(&search))
        return true;
    step->fits_one_node = step->width == 1;
    return step->width > 1 && search_nodes(&search);
}

/* An assessment holds for as long as the nodes that bear it out outlast the step's timeout. */
static void note_expiry(const struct step *step, const struct choice *choice)
{
    struct model *model = step->job->model;
    for (size_t i = 0; i < choice->count; i++) {
        int64_t ends_ms = choice->shares[i].node->filings[VIEW_OFFERED].bin->ends_ms;
        if (ends_ms != INT64_MAX &&
            (!model->expiry_ms || ends_ms - step->upcoming.timeout_ms < model->expiry_ms))
            model->expiry_ms = ends_ms - step->upcoming.timeout_ms + 1;
    }
}

void search_assess(struct step *step)
{
    const struct model *model = step->job->model;
    if (step->epoch == model->epoch)
        return;
    step->epoch = model->epoch;
    struct choice *choice = &model->scratch->assessment;
    bool is_sound = step_is_sound(step);
    bool is_timed =
        step->upcoming.timeout_ms > 0 && !allot_is_given(step) && catalog_has_ends(&model->catalog);
    step->ignores_ends = false;
    step->is_possible = is_sound && fits_idle_nodes(step, choice);
    if (is_timed && step->is_possible) {
        note_expiry(step, choice);
    } else if (is_timed) {
        step->ignores_ends = true;
        step->is_possible = is_sound && fits_idle_nodes(step, choice);
    }
    step->is_possible &= claims_are_possible(step->claims, step->claim_count);
}

bool search_is_hopeless(struct step *step)
{
    search_assess(step);
    return !step->is_possible || (step->ignores_ends && step->job->model->may_grow);
}
