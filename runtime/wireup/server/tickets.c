#include "runtime/wireup/server/tickets.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "runtime/wireup/server/channel.h"

struct ticket {
    int64_t number;
    struct pending pending;
    struct ticket *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ticket *unanswered; /* oldest first */

void ticket_send(struct message *request, struct pending pending)
{
    static int64_t last_number;
    struct ticket *ticket = xcalloc(1, sizeof *ticket);
    ticket->pending = pending;
    pthread_mutex_lock(&lock);
    request->value = ticket->number = ++last_number;
    DL_APPEND(unanswered, ticket);
    pthread_mutex_unlock(&lock);
    channel_send(request);
}

bool ticket_take(int64_t number, struct pending *pending)
{
    struct ticket *ticket;
    pthread_mutex_lock(&lock);
    DL_SEARCH_SCALAR(unanswered, ticket, number, number);
    if (ticket)
        DL_DELETE(unanswered, ticket);
    pthread_mutex_unlock(&lock);
    if (!ticket)
        return false;
    *pending = ticket->pending;
    free(ticket);
    return true;
}

bool ticket_is_open(const void *context)
{
    const struct ticket *ticket;
    pthread_mutex_lock(&lock);
    DL_SEARCH_SCALAR(unanswered, ticket, pending.context, context);
    pthread_mutex_unlock(&lock);
    return ticket;
}
