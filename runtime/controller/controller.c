#include "runtime/controller/internal.h"

#include "runtime/base/loop.h"

/* The step's indices, and those of the steps that inherit them, must be known to a reader after a crash. */
static void record_numbering(struct controller *controller, const struct step *step)
{
    const struct step **heirs = NULL;
    size_t count = 0;
    for (; step; step = count ? heirs[--count] : NULL) {
        records_step(controller, step);
        for (size_t i = 0; i < step->dependant_count; i++)
            if (step->dependants[i].step->spec->indices_from == step->number)
                *ARRAY_PUSH(heirs, count) = step->dependants[i].step;
    }
    free(heirs);
}

static void load_list(struct controller *controller, struct order *order)
{
    struct message record = {.type = RECORD_ITEMS, .step = order->step->number};
    struct error error;
    order->text = &record.tail;
    if (buffer_read_plain_file(&record.tail, order->step->spec->list.file, LISTING_LIMIT, &error) < 0)
        order->failure = error.text;
    model_commit(controller->model, order);
    if (order->step->items.value_count > 0)
        records_add(controller, &record);
    record_numbering(controller, order->step);
    buffer_clear(&record.tail);
}

static void carry_out(struct controller *controller, struct order *order)
{
    if (order->kind == ORDER_LOAD) {
        load_list(controller, order);
        return;
    }
    if (order->kind == ORDER_KILL) {
        agents_send(controller, order->attempt,
                    &(struct message){.type = MESSAGE_KILL, .code = order->attempt->kill_signal});
    } else if (order->kind == ORDER_FINISH) {
        controller_report(controller, &controller->outcome);
        records_finish(controller);
        agents_forget(controller, order->job->id);
    }
    model_commit(controller->model, order);
    if (order->kind == ORDER_START) {
        agents_start(controller, order->attempt);
        records_attempt(controller, order->attempt, STATE_RUNNING);
    }
}

static void on_decide(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    struct model *model = controller->model;
    if (model->delayed)
        controller_tick(controller);
    struct order order;
    while (model_next(model, &order))
        carry_out(controller, &order);
    if (model->delayed)
        timer_set(controller->decide, model_deadline(model) - model->now_ms);
}

void controller_tick(struct controller *controller)
{
    model_apply(controller->model, &(struct model_event){.kind = EVENT_TICK, .now_ms = now_ms()});
}

void controller_apply(struct controller *controller, const struct model_event *event)
{
    model_apply(controller->model, event);
    event_active(controller->decide, 0, 0);
}

void controller_stop(struct controller *controller, int signal)
{
    const struct job *job = controller->model->jobs;
    if (job)
        controller_apply(controller,
                         &(struct model_event){.kind = EVENT_STOP_JOB, .job = job->id, .signal = signal});
}

const struct job_spec *controller_admit(struct controller *controller, struct job_spec *spec,
                                        const struct history *history, struct strings *refusal)
{
    const struct job *job = model_submit(controller->model, 0, spec, history, refusal);
    return job ? &job->spec : NULL;
}

void controller_launch(struct controller *controller, int64_t id, struct client *submitter, bool attached)
{
    model_name_job(controller->model->jobs, id);
    submitter->awaits_end = true;
    if (attached)
        controller->attached = submitter;
    else
        records_answer(submitter, &(struct message){.type = MESSAGE_ACCEPTED, .job = id});
    event_active(controller->decide, 0, 0);
}

void controller_report(const struct controller *controller, struct job_status *status)
{
    job_report(controller->model, controller->model->jobs, status);
}

struct controller *controller_create(struct event_base *base)
{
    struct controller *controller = xcalloc(1, sizeof *controller);
    controller->base = base;
    controller->model = model_create();
    controller->decide = must(evtimer_new(base, on_decide, controller));
    controller->secret = token_create();
    return controller;
}

void controller_destroy(struct controller *controller)
{
    if (!controller)
        return;
    clients_destroy(controller);
    while (controller->agents)
        agent_peer_destroy(controller->agents);
    event_free(controller->decide);
    model_destroy(controller->model);
    job_status_clear(&controller->outcome);
    free(controller->store_failure);
    free(controller);
}
