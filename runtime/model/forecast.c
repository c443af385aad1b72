#include "runtime/model/forecast.h"

#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/allot.h"

static void take(struct grant *grant, struct node *node, const struct step *step)
{
    grant_take(grant, node, &step->wanted, false);
    allot_refine(step, grant);
}

/* Fills the node with the step's indices, and empties it again. */
static int64_t count_by_trial(struct node *node, const struct step *step)
{
    struct grant *grants = NULL;
    size_t count = 0;
    while (allot_fits(step, node))
        take(ARRAY_PUSH(grants, count), node, step);
    for (size_t i = 0; i < count; i++)
        grant_release(&grants[i]);
    free(grants);
    return (int64_t)count;
}

static int64_t count_at_once(const struct model *model, const struct step *step)
{
    int64_t total = 0;
    struct node *node;
    DL_FOREACH (model->nodes, node) {
        int64_t fitting = INT32_MAX;
        for (int i = 0; i < RESOURCE_COUNT; i++)
            if (step->wanted.of[i] > 0)
                fitting = MIN(fitting, node->offered.of[i] / step->wanted.of[i]);
        total += allot_is_particular(step) ? count_by_trial(node, step) : fitting;
    }
    for (size_t i = 0; i < step->claim_count; i++)
        if (step->claims[i].count > 0)
            total = MIN(total, step->claims[i].pool->total / step->claims[i].count);
    if (step->spec->max_running)
        total = MIN(total, step->spec->max_running);
    return step->is_numbered ? MIN(total - 1, step->numbering.last_position) + 1 : total;
}

static void place_first(const struct model *model, const struct step *step, struct layout *layout)
{
    struct node *node = model->nodes;
    while (!allot_fits(step, node))
        node = node->next;
    struct grant grant;
    take(&grant, node, step);
    step_place(step, &grant, layout);
    grant_release(&grant);
}

static void assign_stages(const struct job *job, struct step_forecast *forecast)
{
    int *order = job_spec_order(&job->spec);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const struct step_spec *spec = &job->spec.steps[order[i]];
        int *stage = &forecast[order[i]].stage;
        for (size_t n = 0; n < spec->need_count; n++)
            *stage = MAX(*stage, forecast[spec->needs[n].step].stage);
        ++*stage;
    }
    free(order);
}

static int by_stage(const void *left, const void *right)
{
    const struct step_forecast *a = left;
    const struct step_forecast *b = right;
    return a->stage != b->stage ? a->stage - b->stage : a->step->number - b->step->number;
}

struct step_forecast *forecast_create(const struct model *model, const struct job *job)
{
    struct step_forecast *forecast = xcalloc(job->spec.step_count, sizeof *forecast);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        forecast[i].step = &job->steps[i];
        forecast[i].at_once = count_at_once(model, &job->steps[i]);
        place_first(model, &job->steps[i], &forecast[i].layout);
    }
    assign_stages(job, forecast);
    qsort(forecast, job->spec.step_count, sizeof *forecast, by_stage);
    return forecast;
}

void forecast_destroy(struct step_forecast *forecast, size_t count)
{
    for (size_t i = 0; i < count; i++)
        layout_clear(&forecast[i].layout);
    free(forecast);
}
