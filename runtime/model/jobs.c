#include "runtime/model/jobs.h"

#include "runtime/model/admit.h"
#include "runtime/model/lists.h"
#include "runtime/model/needs.h"
#include "runtime/model/step.h"

struct job *model_job(const struct model *model, int64_t id)
{
    struct job *job;
    HASH_FIND(hh, model->jobs, &id, sizeof id, job);
    return job;
}

struct job *job_create(struct model *model, struct job_spec *spec, const struct history *history,
                       struct strings *refusal)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->model = model;
    job->spec = *spec;
    *spec = (struct job_spec){0};
    job->open_steps = job->spec.step_count;
    job->steps = xcalloc(job->spec.step_count, sizeof *job->steps);
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_init(&job->steps[i], job, (int)i, history ? &history->steps[i] : NULL);
    DL_APPEND(model->held, job);
    admit_job(model, job, refusal);
    return job;
}

void job_destroy(struct job *job)
{
    struct model *model = job->model;
    if (job->turn) {
        HASH_DEL(model->jobs, job);
        LIST_KEEP(model->to_finish, job, prev, next, false);
    } else {
        DL_DELETE(model->held, job);
    }
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_clear(&job->steps[i]);
    job_spec_clear(&job->spec);
    free(job->steps);
    for (size_t i = 0; i < job->mishap_count; i++)
        free(job->mishaps[i].text);
    free(job->mishaps);
    free(job->failed_target);
    strings_clear(&job->verdict);
    free(job);
}

static void touch_all(struct job *job)
{
    for (size_t i = 0; i < job->spec.step_count; i++)
        step_touch(job->model, &job->steps[i]);
}

struct job *model_submit(struct model *model, struct job_spec *spec, const struct history *history,
                         struct strings *refusal)
{
    struct job *job = job_create(model, spec, history, refusal);
    if (refusal && refusal->count > 0) {
        job_destroy(job);
        return NULL;
    }
    touch_all(job);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        struct step *step = &job->steps[i];
        if (!idset_is_empty(&step->spec->indices))
            needs_number(model, step, &step->spec->indices);
        if (history && history->steps[i].items.length > 0 && step->spec->list.kind != LISTING_NONE)
            lists_load(model, step, &history->steps[i].items);
    }
    model_settle(model);
    return job;
}

void job_enter(struct job *job, int64_t id)
{
    struct model *model = job->model;
    LIST_KEEP(model->held, job, prev, next, false);
    job->id = id;
    job->turn = ++model->last_turn;
    HASH_ADD(hh, model->jobs, id, sizeof job->id, job);
}

void model_launch(struct model *model, struct job *job, int64_t id)
{
    job_enter(job, id);
    LIST_KEEP(model->to_finish, job, prev, next, job->open_steps == 0);
    touch_all(job);
    model_settle(model);
}

void model_withdraw(struct model *model, struct job *job)
{
    if (job->model == model && !job->turn)
        job_destroy(job);
}
