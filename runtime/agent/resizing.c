/* Passes on tasks' requests to be resized, and fits an attempt to what it now holds. */
#include <stdlib.h>
#include <utlist.h>

#include "runtime/agent/internal.h"
#include "runtime/base/system.h"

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

void resizing_answered(struct agent *agent, const struct message *answer)
{
    struct resize_asker *asker;
    DL_SEARCH_SCALAR(agent->askers, asker, token, answer->serial);
    if (!asker)
        return;
    forget(agent, asker);
    asker->answer(asker->context, answer->tail.length ? answer->tail.data : NULL);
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
        if (!keeps_cores && attempt_rebind(attempt, &layout, &error) < 0 && !attempt->agent->rebind_failure)
            attempt->agent->rebind_failure = xstrdup(error.text);
        attempt_apply_holding(attempt);
    }
    layout_clear(&layout);
}
