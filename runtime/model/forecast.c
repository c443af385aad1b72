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
    if (step->spec->max_running)
        total = MIN(total, step->spec->max_running);
    return MIN(total - 1, step->numbering.last_position) + 1;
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
    size_t count = job->spec.step_count;
    size_t *unmet = xcalloc(count, sizeof *unmet);
    const struct step **queue = xcalloc(count, sizeof *queue);
    size_t queued = 0;
    for (size_t i = 0; i < count; i++) {
        forecast[i].stage = 1;
        unmet[i] = job->steps[i].spec->need_count;
        if (unmet[i] == 0)
            queue[queued++] = &job->steps[i];
    }
    for (size_t i = 0; i < queued; i++) {
        for (size_t d = 0; d < queue[i]->dependant_count; d++) {
            const struct step *dependant = queue[i]->dependants[d];
            int *stage = &forecast[dependant->number].stage;
            *stage = MAX(*stage, forecast[queue[i]->number].stage + 1);
            if (--unmet[dependant->number] == 0)
                queue[queued++] = dependant;
        }
    }
    free(queue);
    free(unmet);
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
