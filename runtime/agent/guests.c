/* Lets a Muster inside a batch step's script have agents on the step's other nodes. They run there as guests:
 * as the step's own processes, on its cores, and no longer than it does. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "runtime/agent/internal.h"
#include "runtime/base/loop.h"
#include "runtime/link/local_socket.h"
#include "runtime/base/system.h"

struct caller {
    struct agent *agent;
    struct link *link;
    struct caller *prev, *next;
};

static void hang_up(void *context)
{
    struct caller *caller = context;
    DL_DELETE(caller->agent->callers, caller);
    link_destroy(caller->link);
    free(caller);
}

static void invite(const struct agent *agent, const char *mark, const struct buffer *orders)
{
    for (const struct local_attempt *attempt = agent->attempts; attempt; attempt = attempt->hh.next)
        if (attempt->facts.agent && strcmp(attempt->facts.order.world, mark) == 0)
            for (int position = 1; position < attempt->node_count; position++)
                company_send(attempt, position, TOPIC_GUESTS, orders->data, orders->length);
}

static void on_message(void *context, struct message *message)
{
    struct caller *caller = context;
    if (message->type == MESSAGE_HELLO && check_hello(caller->link, message))
        return;
    char *mark = NULL;
    struct buffer orders = {0};
    struct wire wire = message_reader(message);
    wire_text(&wire, &mark);
    wire_buffer(&wire, &orders);
    if (message->type == MESSAGE_GUESTS && wire_finish(&wire) && mark)
        invite(caller->agent, mark, &orders);
    buffer_clear(&orders);
    free(mark);
    hang_up(caller);
}

static void on_connection(evutil_socket_t listener, short what, void *context)
{
    static const struct link_handler handler = {on_message, hang_up};
    (void)what;
    struct agent *agent = context;
    int fd = local_accept(listener);
    if (fd < 0)
        return;
    struct caller *caller = xcalloc(1, sizeof *caller);
    *caller = (struct caller){agent, link_open(agent->base, fd)};
    DL_APPEND(agent->callers, caller);
    link_listen(caller->link, &handler, caller);
}

const char *guests_listen(struct agent *agent, struct error *error)
{
    if (agent->listener)
        return agent->address;
    free(agent->address);
    agent->address = xasprintf("muster-%s", token_create().text);
    int fd = local_listen(agent->address, error);
    if (fd < 0)
        return NULL;
    agent->listener = loop_watch(agent->base, fd, on_connection, agent);
    return agent->address;
}

void guests_stop(struct agent *agent)
{
    struct caller *caller, *next;
    DL_FOREACH_SAFE (agent->callers, caller, next)
        hang_up(caller);
    event_close(agent->listener);
    free(agent->address);
}
