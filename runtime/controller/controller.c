#include "runtime/controller/internal.h"

static void carry_out(struct controller *controller, struct order *order)
{
    if (order->kind == ORDER_KILL) {
        agents_send(controller, order->attempt,
                    &(struct message){.type = MESSAGE_KILL, .code = order->attempt->kill_signal});
    } else if (order->kind == ORDER_FINISH) {
        clients_finish(controller, order->job);
        agents_forget(controller, order->job->id);
    }
    model_commit(controller->model, order);
    if (order->kind == ORDER_START)
        agents_start(controller, order->attempt);
}

static void on_decide(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    struct order order;
    while (model_next(controller->model, &order))
        carry_out(controller, &order);
}

void controller_wake(struct controller *controller)
{
    event_active(controller->decide, 0, 0);
}

void controller_apply(struct controller *controller, const struct model_event *event)
{
    model_apply(controller->model, event);
    controller_wake(controller);
}

struct controller *controller_create(struct event_base *base)
{
    struct controller *controller = xcalloc(1, sizeof *controller);
    controller->model = model_create();
    controller->decide = must(event_new(base, -1, 0, on_decide, controller));
    controller->secret = token_create();
    return controller;
}

void controller_destroy(struct controller *controller)
{
    if (!controller)
        return;
    while (controller->clients)
        client_destroy(controller->clients);
    while (controller->agents)
        agent_peer_destroy(controller->agents);
    event_free(controller->decide);
    model_destroy(controller->model);
    free(controller);
}
