/* Passes on tasks' requests to be resized, and fits an attempt to what it now holds. */
#include <stdlib.h>
#include <utlist.h>

#include "runtime/agent/internal.h"
#include "runtime/base/system.h"

/* A task has at most one. */
struct pmix_asker {
    struct resize_asker asker;
    struct local_attempt *attempt;
    int task;
    int64_t ticket;
    struct pmix_asker *prev, *next;
};

void resizing_ask(struct local_attempt *attempt, struct resize *resize, struct resize_asker *asker)
{
    resize->target = RESIZE_ATTEMPT;
    resize->serial = attempt->serial;
    resize->token = asker->token = random_number();
    DL_APPEND(attempt->agent->askers, asker);
    struct message request = {.type = MESSAGE_RESIZE, .serial = asker->token};
    struct wire wire = wire_writer(&request.tail);
    resize_transfer(&wire, resize);
    link_send(attempt->agent->link, &request);
}

static void forget(struct agent *agent, struct resize_asker *asker)
{
    DL_DELETE(agent->askers, asker);
    asker->token = 0;
}

void resizing_withdraw(struct agent *agent, struct resize_asker *asker)
{
    if (!asker->token)
        return;
    link_send(agent->link, &(struct message){.type = MESSAGE_RESIZE, .serial = asker->token, .code = true});
    forget(agent, asker);
}

static void dismiss(struct local_attempt *attempt, struct pmix_asker *pmix)
{
    resizing_withdraw(attempt->agent, &pmix->asker);
    DL_DELETE(attempt->pmix_askers, pmix);
    free(pmix);
}

static void answer_by_pmix(void *context, const struct message *answer)
{
    struct pmix_asker *pmix = context;
    world_resized(pmix->attempt->facts.world, pmix->ticket, answer->tail.length ? answer->tail.data : NULL);
    dismiss(pmix->attempt, pmix);
}

void resizing_ask_by_pmix(void *context, int task, struct size_request *request, int64_t ticket)
{
    struct local_attempt *attempt = context;
    struct holding held = attempt->facts.order.holding;
    if (held.cores == 0)
        held.cores = attempt->facts.order.layout.tasks->cores;
    struct pmix_asker *pmix;
    DL_SEARCH_SCALAR(attempt->pmix_askers, pmix, task, task);
    struct error error = {"this task's last request is still open; wait for its answer"};
    request->resize.target = RESIZE_ATTEMPT;
    if (pmix || size_request_resolve(request, held, &error) < 0) {
        world_resized(attempt->facts.world, ticket, error.text);
        return;
    }
    pmix = xcalloc(1, sizeof *pmix);
    *pmix = (struct pmix_asker){{answer_by_pmix, pmix}, attempt, task, ticket};
    DL_APPEND(attempt->pmix_askers, pmix);
    resizing_ask(attempt, &request->resize, &pmix->asker);
}

void resizing_withdraw_task(struct local_attempt *attempt, int task)
{
    struct pmix_asker *pmix, *next;
    DL_FOREACH_SAFE (attempt->pmix_askers, pmix, next)
        if (task == NO_RANK || pmix->task == task)
            dismiss(attempt, pmix);
}

void resizing_answered(struct agent *agent, const struct message *answer)
{
    struct resize_asker *asker;
    DL_SEARCH_SCALAR(agent->askers, asker, token, answer->serial);
    if (!asker)
        return;
    forget(agent, asker);
    asker->answer(asker->context, answer);
}

void resizing_refit(struct local_attempt *attempt, const struct message *order)
{
    struct holding holding = {0};
    struct layout layout = {0};
    struct wire wire = message_reader(order);
    holding_transfer(&wire, &holding);
    if (!wire_finish(&wire))
        layout_transfer(&wire, &layout);
    if (layout.size > 0 && attempt->facts.hosts)
        company_keep_own_task(&layout, attempt->position);
    struct error error;
    if (wire_finish(&wire) && attempt->facts.world) {
        bool keeps_cores = layout.size == 0 || holding.cores == attempt->facts.order.holding.cores;
        attempt->facts.order.holding = holding;
        attempt->was_resized = true;
        if (!keeps_cores && attempt_rebind(attempt, &layout, &error) < 0 && !attempt->agent->rebind_failure)
            attempt->agent->rebind_failure = xstrdup(error.text);
        attempt_apply_holding(attempt);
    }
    layout_clear(&layout);
}
