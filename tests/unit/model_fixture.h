/* Builds small jobs, and plays the controller's and the agents' parts around a model. */
#pragma once

#include "runtime/model/model.h"
#include "tests/unit/unit.h"

struct rig {
    struct machine *machine;
    struct model *model;
    struct job_spec spec;
    struct job_status result; /* once the job has finished */
};

static inline struct rig rig_create(int cores)
{
    struct error error;
    struct rig rig = {.machine = machine_describe("package:2 core:8 pu:2", &error), .model = model_create()};
    machine_offer(rig.machine, cores);
    machine_offer_memory(rig.machine, 100);
    char *gpus[] = {"CUDA_VISIBLE_DEVICES=0,1,2,3", NULL};
    machine_offer_gpus(rig.machine, &(struct strings){gpus, 1});
    model_add_node(rig.model, 0, "n0", rig.machine);
    rig.spec.name = xstrdup("job");
    return rig;
}

static inline void rig_destroy(struct rig *rig)
{
    job_status_clear(&rig->result);
    model_destroy(rig->model);
    machine_destroy(rig->machine);
}

static inline struct step_spec *rig_step(struct rig *rig, const char *name, const char *indices, int tasks)
{
    struct error error;
    struct step_spec *step = job_spec_add_step(&rig->spec, name);
    ARRAY_PUSH(step->programs, step->program_count)->tasks = tasks;
    assert_int_equal(idset_parse(&step->indices, indices, &error), 0);
    step->indexed = true;
    return step;
}

static inline struct need *rig_need(struct step_spec *step, int needed)
{
    struct need *need = ARRAY_PUSH(step->needs, step->need_count);
    need->step = needed;
    return need;
}

static inline void rig_check(const struct rig *rig)
{
    const char *broken = model_check(rig->model);
    if (broken)
        fail_msg("%s", broken);
}

/* Carries out every order. */
static inline void rig_settle(struct rig *rig)
{
    struct order order;
    for (rig_check(rig); model_next(rig->model, &order); rig_check(rig)) {
        if (order.kind == ORDER_FINISH)
            job_report(rig->model, order.job, &rig->result);
        model_commit(rig->model, &order);
    }
}

static inline void rig_submit(struct rig *rig)
{
    struct strings refusal = {0};
    assert_non_null(model_submit(rig->model, 1, &rig->spec, NULL, &refusal));
    rig_settle(rig);
}

static inline void rig_apply(struct rig *rig, enum event_kind kind, const struct attempt *attempt,
                             struct fault fault)
{
    model_apply(rig->model, &(struct model_event){.kind = kind, .serial = attempt->serial, .fault = fault});
    rig_settle(rig);
}

static inline void rig_exit(struct rig *rig, const struct attempt *attempt, int rank, int code)
{
    rig_apply(rig, EVENT_TASK_ENDED, attempt,
              (struct fault){.cause = CAUSE_EXIT, .rank = rank, .code = code});
}

/* Its remaining tasks exit with `code`, and it ends. */
static inline void rig_end(struct rig *rig, const struct attempt *attempt, int code)
{
    for (int rank = 0; rank < attempt->step->tasks; rank++)
        if (!attempt->members[rank].exited)
            rig_exit(rig, attempt, rank, code);
    rig_apply(rig, EVENT_ATTEMPT_ENDED, attempt, (struct fault){0});
}

static inline struct attempt *rig_running(const struct rig *rig, const char *step, int64_t index)
{
    for (struct attempt *attempt = rig->model->attempts; attempt; attempt = attempt->hh.next)
        if (strcmp(attempt->step->spec->name, step) == 0 && attempt->index == index)
            return attempt;
    return NULL;
}

static inline void assert_indices(const struct rig *rig, int step, enum state state, const char *expected)
{
    struct buffer text = {0};
    idset_format(&rig->result.steps[step].indices[state], &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}
