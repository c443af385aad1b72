/* Builds small jobs, and plays the controller's and the agents' parts around a model. */
#pragma once

#include "runtime/model/model.h"
#include "tests/unit/unit.h"

struct rig {
    struct model *model;
    struct model *twin; /* NULL, or read from a snapshot and given every input and order since */
    struct job_spec spec;
    struct job_status result; /* of the latest job to finish */
    int64_t last_id;
    int refits;
    int answers;
    struct error refusal; /* of the latest resize to be decided; empty if it was granted */
};

static inline struct node_facts rig_facts(int64_t id, const char *group, int cores)
{
    struct error error;
    struct machine *machine = machine_describe("package:2 core:8 pu:2", &error);
    machine_offer(machine, cores);
    machine_offer_memory(machine, 100);
    char *gpus[] = {"CUDA_VISIBLE_DEVICES=0,1,2,3", NULL};
    machine_offer_gpus(machine, &(struct strings){gpus, 1});
    return (struct node_facts){.id = id,
                               .host = xasprintf("n%d", (int)id),
                               .group = xstrdup(group),
                               .address = id ? xasprintf("10.0.0.%d", (int)id) : NULL,
                               .machine = machine};
}

static inline struct node *rig_node_until(struct rig *rig, int64_t id, const char *group, int cores,
                                          int64_t ends_ms)
{
    struct node_facts facts = rig_facts(id, group, cores);
    facts.ends_ms = ends_ms;
    if (rig->twin) {
        struct buffer bytes = {0};
        struct wire wire = wire_writer(&bytes);
        node_facts_transfer(&wire, &facts);
        struct node_facts copy = {0};
        wire = wire_reader(bytes.data, bytes.length);
        node_facts_transfer(&wire, &copy);
        assert_true(wire_finish(&wire));
        model_add_node(rig->twin, &copy);
        buffer_clear(&bytes);
    }
    return model_add_node(rig->model, &facts);
}

static inline struct node *rig_node(struct rig *rig, int64_t id, const char *group, int cores)
{
    return rig_node_until(rig, id, group, cores, 0);
}

/* With node 0. */
static inline struct rig rig_create(int cores)
{
    struct rig rig = {.model = model_create()};
    rig_node(&rig, 0, HOME_GROUP, cores);
    return rig;
}

static inline void rig_destroy(struct rig *rig)
{
    job_status_clear(&rig->result);
    model_destroy(rig->model);
    model_destroy(rig->twin);
}

static inline struct step_spec *rig_step(struct rig *rig, const char *name, const char *indices, int tasks)
{
    struct error error;
    if (!rig->spec.name) {
        rig->spec.name = xstrdup("job");
        rig->spec.folder = xstrdup("/");
    }
    struct step_spec *step = job_spec_add_step(&rig->spec, name);
    *ARRAY_PUSH(step->programs, step->program_count) = (struct program_spec){xstrdup("true"), .tasks = tasks};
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

static inline struct buffer snapshot_of(struct model *model)
{
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    model_transfer(&wire, model);
    assert_false(wire.failed);
    return bytes;
}

static inline void rig_compare(const struct rig *rig)
{
    const char *broken = model_check(rig->twin);
    if (broken)
        fail_msg("in the twin, %s", broken);
    struct buffer own = snapshot_of(rig->model);
    struct buffer other = snapshot_of(rig->twin);
    assert_int_equal(own.length, other.length);
    assert_true(memcmp(own.data, other.data, own.length) == 0);
    buffer_clear(&other);
    buffer_clear(&own);
}

/* Checks that any twin has kept up, and makes a new one. */
static inline void rig_snapshot(struct rig *rig)
{
    if (rig->twin)
        rig_compare(rig);
    model_destroy(rig->twin);
    rig->twin = model_create();
    struct buffer bytes = snapshot_of(rig->model);
    struct wire wire = wire_reader(bytes.data, bytes.length);
    model_transfer(&wire, rig->twin);
    assert_true(wire_finish(&wire));
    buffer_clear(&bytes);
    rig_compare(rig);
}

static inline void rig_commit(struct rig *rig, struct order *order)
{
    if (order->kind == ORDER_FINISH) {
        job_status_clear(&rig->result);
        job_report(rig->model, order->job, &rig->result);
    }
    rig->refits += order->kind == ORDER_REFIT;
    rig->answers += order->kind == ORDER_ANSWER;
    if (order->kind == ORDER_ANSWER)
        error_format(&rig->refusal, "%s", order->failure ? order->failure : "");
    if (rig->twin) {
        struct buffer bytes = {0};
        struct wire wire = wire_writer(&bytes);
        order_transfer(&wire, rig->model, order);
        struct order copy;
        wire = wire_reader(bytes.data, bytes.length);
        order_transfer(&wire, rig->twin, &copy);
        assert_true(wire_finish(&wire));
        copy.text = order->text;
        model_commit(rig->twin, &copy);
        buffer_clear(&bytes);
    }
    model_commit(rig->model, order);
}

/* Carries out every order. */
static inline void rig_settle(struct rig *rig)
{
    struct order order;
    for (rig_check(rig); model_next(rig->model, &order); rig_check(rig))
        rig_commit(rig, &order);
}

/* Launches the job as 1, 2, 3... and gives no orders. Returns the first reason if it is refused, to free. */
static inline char *rig_offer(struct rig *rig)
{
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    if (rig->twin)
        job_spec_transfer(&wire, &rig->spec);
    struct strings refusal = {0};
    struct job *job = model_submit(rig->model, &rig->spec, NULL, &refusal);
    char *reason = job ? NULL : xstrdup(refusal.items[0]);
    if (job)
        model_launch(rig->model, job, ++rig->last_id);
    if (job && rig->twin) {
        wire = wire_reader(bytes.data, bytes.length);
        job_spec_transfer(&wire, &rig->spec);
        assert_true(wire_finish(&wire));
        model_launch(rig->twin, model_submit(rig->twin, &rig->spec, NULL, NULL), rig->last_id);
    }
    strings_clear(&refusal);
    buffer_clear(&bytes);
    return reason;
}

static inline void rig_submit(struct rig *rig)
{
    char *reason = rig_offer(rig);
    if (reason)
        fail_msg("%s", reason);
    free(reason);
    rig_settle(rig);
}

static inline void rig_pool(struct rig *rig, const char *name, int64_t total)
{
    model_set_pool(rig->model, name, total);
    if (rig->twin)
        model_set_pool(rig->twin, name, total);
}

/* Gives no orders. */
static inline enum resize_result rig_ask(struct rig *rig, struct resize resize)
{
    rig->refusal.text[0] = '\0';
    enum resize_result result = model_resize(rig->model, &resize, &rig->refusal);
    if (rig->twin) {
        struct buffer bytes = {0};
        struct wire wire = wire_writer(&bytes);
        resize_transfer(&wire, &resize);
        struct resize copy = {0};
        wire = wire_reader(bytes.data, bytes.length);
        resize_transfer(&wire, &copy);
        assert_true(wire_finish(&wire));
        assert_int_equal(model_resize(rig->twin, &copy, &(struct error){{0}}), result);
        resize_clear(&copy);
        buffer_clear(&bytes);
    }
    return result;
}

static inline void rig_withdraw(struct rig *rig, int64_t token)
{
    model_withdraw_resize(rig->model, token);
    if (rig->twin)
        model_withdraw_resize(rig->twin, token);
}

/* The node of the task with this rank. */
static inline struct node *rig_host(const struct attempt *attempt, int rank)
{
    struct layout layout = {0};
    attempt_place(attempt, &layout);
    struct node *node = attempt->parts[layout.tasks[rank].node].grant.node;
    layout_clear(&layout);
    return node;
}

/* Gives no orders. */
static inline void rig_input(struct rig *rig, struct model_event event)
{
    struct model_event copy = event;
    if (rig->twin && event.node)
        copy.node = model_node(rig->twin, event.node->id);
    if (rig->twin)
        model_apply(rig->twin, &copy);
    model_apply(rig->model, &event);
}

static inline void rig_tell(struct rig *rig, struct model_event event)
{
    rig_input(rig, event);
    rig_settle(rig);
}

static inline void rig_apply(struct rig *rig, enum event_kind kind, const struct attempt *attempt,
                             struct fault fault)
{
    rig_tell(rig, (struct model_event){kind, .serial = attempt->serial, .node = rig_host(attempt, fault.rank),
                                       .fault = fault});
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
    for (size_t i = 0, open = attempt->open_parts; open > 0; i++) {
        if (attempt->parts[i].ended)
            continue;
        struct node *node = attempt->parts[i].grant.node;
        assert_int_equal(attempt_awaits_only(attempt, node), --open == 0);
        rig_tell(rig, (struct model_event){EVENT_ATTEMPT_ENDED, .serial = attempt->serial, .node = node});
    }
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

/* Nodes 0, 1, 2... with these many cores, up to a 0; and a twin, which rig_finish() compares. */
#define CLUSTER(...) cluster((const int[]){__VA_ARGS__, 0})

static inline struct rig cluster(const int *cores)
{
    struct rig rig = rig_create(cores[0]);
    for (int id = 1; cores[id]; id++)
        rig_node(&rig, id, HOME_GROUP, cores[id]);
    rig_snapshot(&rig);
    return rig;
}

static inline void rig_finish(struct rig *rig)
{
    rig_snapshot(rig);
    rig_destroy(rig);
}

static inline void befall(struct rig *rig, enum event_kind kind, int64_t id)
{
    rig_tell(rig, (struct model_event){kind, .node = model_node(rig->model, id)});
}

static inline void assert_refused(struct rig *rig, const char *words)
{
    char *reason = rig_offer(rig);
    assert_non_null(reason);
    assert_contains(reason, words);
    free(reason);
}

static inline void assert_why(const struct rig *rig, int64_t id, const char *words)
{
    struct job_status status = {0};
    job_report(rig->model, model_job(rig->model, id), &status);
    assert_contains(status.steps->why, words);
    job_status_clear(&status);
}

static inline void claim(struct step_spec *step)
{
    *ARRAY_PUSH(step->licenses, step->license_count) = (struct licenses){xstrdup("tool"), 1};
}
