#include "runtime/model/forecast.h"

#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/search.h"

/* Grants that are taken to see what fits, and then given back. */
struct trial {
    struct part *parts;
    size_t count;
};

static bool take_index(const struct model *model, struct trial *trial, struct step *step)
{
    struct choice *choice = &model->scratch->trial;
    if (!search_nodes(&(struct search){step, VIEW_FREE, choice}))
        return false;
    for (size_t i = 0; i < choice->count; i++) {
        struct part *part = ARRAY_PUSH(trial->parts, trial->count);
        part->tasks = choice->shares[i].tasks;
        allot_propose(step, choice->shares[i], &part->grant);
        grant_take(&part->grant);
    }
    return true;
}

static void trial_clear(struct trial *trial)
{
    for (size_t i = 0; i < trial->count; i++) {
        grant_release(&trial->parts[i].grant);
        members_clear(trial->parts[i].grant.members);
    }
    free(trial->parts);
}

/* How many might run together, if there were nodes enough. */
static int64_t most_at_once(const struct step *step)
{
    int64_t most = step->max_running ? step->max_running : INT64_MAX;
    for (size_t i = 0; i < step->claim_count; i++)
        if (step->claims[i].count > 0)
            most = MIN(most, step->claims[i].pool->total / step->claims[i].count);
    return step->is_numbered ? MIN(most - 1, step->numbering.last_position) + 1 : most;
}

static void foresee(const struct model *model, struct step *step, struct step_forecast *forecast)
{
    search_assess(step);
    struct trial trial = {0};
    for (int64_t most = most_at_once(step);
         step->is_possible && forecast->at_once < most && take_index(model, &trial, step);)
        if (forecast->at_once++ == 0)
            allot_place(step, step->upcoming.cores, trial.parts, trial.count, &forecast->layout);
    if (forecast->layout.node_count == 1 && !forecast->layout.nodes)
        allot_name_nodes(trial.parts, 1, &forecast->layout);
    trial_clear(&trial);
}

struct staged {
    int stage;
    int number;
};

static int by_stage(const void *left, const void *right)
{
    const struct staged *a = left;
    const struct staged *b = right;
    return a->stage != b->stage ? a->stage - b->stage : a->number - b->number;
}

static struct staged *sort_by_stage(const struct job_spec *job)
{
    struct staged *steps = xcalloc(job->step_count, sizeof *steps);
    int *order = job_spec_order(job);
    for (size_t i = 0; i < job->step_count; i++) {
        const struct step_spec *spec = &job->steps[order[i]];
        int latest = 0;
        for (size_t n = 0; n < spec->need_count; n++)
            latest = MAX(latest, steps[spec->needs[n].step].stage);
        steps[order[i]] = (struct staged){latest + 1, order[i]};
    }
    free(order);
    qsort(steps, job->step_count, sizeof *steps, by_stage);
    return steps;
}

void forecast_job(const struct model *model, const struct job *job, forecast_visitor *visit, void *context)
{
    struct staged *steps = sort_by_stage(&job->spec);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        struct step *step = &job->steps[steps[i].number];
        struct step_forecast forecast = {.step = step, .stage = steps[i].stage};
        foresee(model, step, &forecast);
        visit(context, &forecast);
        layout_clear(&forecast.layout);
    }
    free(steps);
}
