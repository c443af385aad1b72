/* Nodes and jobs come and go. */
#include "runtime/model/model.h"

#include <inttypes.h>
#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"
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
    free(job->failure.text);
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
    free(model);
}

struct node *model_add_node(struct model *model, int64_t id, const char *host, const struct machine *machine)
{
    struct node *node = node_create(id, host, machine);
    DL_APPEND(model->nodes, node);
    return node;
}

struct job *model_submit(struct model *model, int64_t id, struct job_spec *spec, struct strings *refusal)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->id = id;
    job->spec = *spec;
    *spec = (struct job_spec){0};
    job->open_steps = job->spec.step_count;
    job->steps = xcalloc(job->spec.step_count, sizeof *job->steps);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        step_init(&job->steps[i], job, (int)i);
        schedule_admit(model, &job->steps[i], refusal);
    }
    if (refusal->count > 0) {
        job_destroy(job);
        return NULL;
    }
    DL_APPEND(model->jobs, job);
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_settle(model, &job->steps[i]);
    return job;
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
    case ORDER_START:
        order->attempt = attempt_start(model, order);
        allot_refine(order->step, &order->attempt->grant);
        break;
    }
}
