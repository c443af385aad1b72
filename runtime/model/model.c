/* Nodes and jobs come and go. */
#include "runtime/model/model.h"

#include <inttypes.h>
#include <utlist.h>

#include "runtime/model/admit.h"
#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"
#include "runtime/model/failure.h"
#include "runtime/model/lists.h"
#include "runtime/model/needs.h"
#include "runtime/model/schedule.h"
#include "runtime/model/step.h"

struct model *model_create(void)
{
    return xcalloc(1, sizeof(struct model));
}

static void job_destroy(struct job *job)
{
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_clear(&job->steps[i]);
    job_spec_clear(&job->spec);
    free(job->steps);
    free(job->failed_target);
    strings_clear(&job->verdict);
    free(job);
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    while (model->attempts)
        attempt_destroy(model, model->attempts);
    struct job *job, *next_job;
    DL_FOREACH_SAFE (model->jobs, job, next_job)
        job_destroy(job);
    struct node *node, *next_node;
    DL_FOREACH_SAFE (model->nodes, node, next_node)
        node_destroy(node);
    pools_destroy(model->pools);
    free(model);
}

struct node *model_add_node(struct model *model, int64_t id, const char *host, const struct machine *machine)
{
    struct node *node = node_create(id, host, machine);
    DL_APPEND(model->nodes, node);
    return node;
}

static void begin(struct model *model, struct job *job, const struct history *history)
{
    DL_APPEND(model->jobs, job);
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_touch(model, &job->steps[i]);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        struct step *step = &job->steps[i];
        if (!idset_is_empty(&step->spec->indices))
            needs_number(model, step, &step->spec->indices);
        if (history && history->steps[i].items.length > 0 && step->spec->list.kind != LISTING_NONE)
            lists_load(model, step, &history->steps[i].items);
    }
    model_settle(model);
}

struct job *model_submit(struct model *model, int64_t id, struct job_spec *spec,
                         const struct history *history, struct strings *refusal)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->id = id;
    job->spec = *spec;
    *spec = (struct job_spec){0};
    job->open_steps = job->spec.step_count;
    job->steps = xcalloc(job->spec.step_count, sizeof *job->steps);
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_init(&job->steps[i], job, (int)i, history ? &history->steps[i] : NULL);
    admit_job(model, job, refusal);
    if (refusal->count > 0) {
        job_destroy(job);
        return NULL;
    }
    begin(model, job, history);
    return job;
}

void model_name_job(struct job *job, int64_t id)
{
    job->id = id;
}

int64_t model_deadline(const struct model *model)
{
    int64_t deadline = 0;
    for (const struct step *step = model->delayed; step; step = step->delayed_next)
        if (deadline == 0 || step->retries->due_ms < deadline)
            deadline = step->retries->due_ms;
    return deadline;
}

struct job *model_job(const struct model *model, int64_t id)
{
    struct job *job;
    DL_SEARCH_SCALAR(model->jobs, job, id, id);
    return job;
}

bool model_next(const struct model *model, struct order *order)
{
    if (model->to_kill) {
        *order = (struct order){.kind = ORDER_KILL, .attempt = model->to_kill};
        return true;
    }
    struct job *job;
    DL_SEARCH_SCALAR(model->jobs, job, open_steps, 0);
    if (job) {
        *order = (struct order){.kind = ORDER_FINISH, .job = job};
        return true;
    }
    if (model->to_load) {
        *order = (struct order){.kind = ORDER_LOAD, .step = model->to_load};
        return true;
    }
    return schedule_next(model, order);
}

void model_commit(struct model *model, struct order *order)
{
    switch (order->kind) {
    case ORDER_KILL:
        attempt_kill_sent(model, order->attempt);
        break;
    case ORDER_FINISH:
        DL_DELETE(model->jobs, order->job);
        job_destroy(order->job);
        break;
    case ORDER_LOAD:
        if (order->failure)
            step_fail(model, order->step, order->failure);
        else
            lists_load(model, order->step, order->text);
        break;
    case ORDER_GIVE_UP:
        step_fail(model, order->step, "it can never start, because running services hold what it needs");
        break;
    case ORDER_START:
        order->attempt = attempt_start(model, order);
        allot_refine(order->step, &order->attempt->grant);
        break;
    }
    model_settle(model);
}
