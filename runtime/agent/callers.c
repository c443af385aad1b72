/* The agent's socket, by which a task asks things of it: what it holds, to be resized or, as a batch step's
 * script, to have agents on the step's other nodes. Those run there as guests: as the step's own processes,
 * on its cores, and no longer than it does. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "runtime/agent/internal.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"

struct caller {
    struct agent *agent;
    struct link *link;
    struct resize_asker asker;
    struct caller *prev, *next;
};

static void hang_up(void *context)
{
    struct caller *caller = context;
    resizing_withdraw(caller->agent, &caller->asker);
    DL_DELETE(caller->agent->callers, caller);
    link_destroy(caller->link);
    free(caller);
}

static struct local_attempt *read_attempt(const struct agent *agent, struct wire *wire)
{
    char *mark = NULL;
    wire_text(wire, &mark);
    struct local_attempt *attempt = mark ? agent->attempts : NULL;
    while (attempt && !(attempt->facts.order.world && strcmp(attempt->facts.order.world, mark) == 0))
        attempt = attempt->hh.next;
    free(mark);
    return attempt;
}

static void invite(const struct local_attempt *attempt, struct wire *wire)
{
    struct buffer orders = {0};
    wire_buffer(wire, &orders);
    for (int position = 1; attempt->facts.hosts && wire_finish(wire) && position < attempt->node_count;
         position++)
        company_send(attempt, position, TOPIC_GUESTS, orders.data, orders.length);
    buffer_clear(&orders);
}

static void tell_share(const struct caller *caller, const struct attempt_facts *facts)
{
    const struct holding *holding = &facts->order.holding;
    int shares = command_shares(facts);
    link_send(caller->link, &(struct message){.type = MESSAGE_SHARE,
                                              .value = (int64_t)holding->cores * shares,
                                              .number = holding->memory_bytes * shares});
}

/* The code says whether this agent is a nested command's, and so itself runs in a task. */
static void on_resized(void *context, const struct message *answer)
{
    struct message copy = message_copy(answer);
    copy.code = getenv(MARK_VARIABLE) != NULL;
    link_send(((const struct caller *)context)->link, &copy);
}

static void on_message(void *context, struct message *message)
{
    struct caller *caller = context;
    if (message->type == MESSAGE_HELLO && check_hello(caller->link, message))
        return;
    struct wire wire = message_reader(message);
    struct local_attempt *attempt = read_attempt(caller->agent, &wire);
    if (attempt && message->type == MESSAGE_RESIZE && !caller->asker.token) {
        struct resize resize = {0};
        resize_transfer(&wire, &resize);
        caller->asker = (struct resize_asker){on_resized, caller};
        resizing_ask(attempt, &resize, &caller->asker);
        resize_clear(&resize);
        return;
    }
    if (attempt && message->type == MESSAGE_GUESTS)
        invite(attempt, &wire);
    if (attempt && message->type == MESSAGE_SHARE && attempt->was_resized)
        tell_share(caller, &attempt->facts);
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

int callers_listen(struct agent *agent, struct error *error)
{
    agent->address = xasprintf("muster-%.12s", token_create().text);
    int fd = local_listen(agent->address, error);
    if (fd >= 0)
        agent->listener = loop_watch(agent->base, fd, on_connection, agent);
    return fd < 0 ? -1 : 0;
}

void callers_stop(struct agent *agent)
{
    struct caller *caller, *next;
    DL_FOREACH_SAFE (agent->callers, caller, next)
        hang_up(caller);
    event_close(agent->listener);
    free(agent->address);
}
