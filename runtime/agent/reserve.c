#include "runtime/agent/reserve.h"

#include <stdlib.h>
#include <sys/param.h>

#include "runtime/base/loop.h"
#include "runtime/link/protocol.h"
#include "runtime/link/queue.h"

/* When none has started for this long, the running attempts are no quick ones after all. */
#define PATIENCE_MS (2 * QUICK_MS)
/* The controller hears from the node in time to send more before these have gone. */
#define SPARE_EACH 2
#define MOST_SPARE 16

struct reserve {
    struct link *link;
    struct queue queue;
    size_t count;
    int64_t last_serial;
    bool is_holding;
    struct event *patience;
};

static void review(struct reserve *reserve, size_t running)
{
    bool holds = reserve->count > MIN(running * SPARE_EACH, MOST_SPARE);
    if (holds != reserve->is_holding)
        link_send(reserve->link, &(struct message){.type = MESSAGE_HOLD, .code = holds});
    reserve->is_holding = holds;
    if (reserve->count == 0)
        evtimer_del(reserve->patience);
}

void reserve_add(struct reserve *reserve, struct message *follower, size_t running)
{
    reserve->last_serial = follower->serial;
    queue_add(&reserve->queue, follower);
    if (reserve->count++ == 0)
        timer_set(reserve->patience, PATIENCE_MS);
    review(reserve, running);
}

bool reserve_is_empty(const struct reserve *reserve)
{
    return reserve->count == 0;
}

bool reserve_can_follow(const struct reserve *reserve, int64_t job, int step)
{
    const struct message *next = reserve->queue.first ? &reserve->queue.first->message : NULL;
    return next && next->job == job && next->step == step;
}

struct message reserve_take(struct reserve *reserve, size_t running)
{
    struct message follower = {0};
    queue_take(&reserve->queue, &follower);
    reserve->count--;
    timer_set(reserve->patience, PATIENCE_MS);
    review(reserve, running);
    return follower;
}

void reserve_return(struct reserve *reserve, int64_t serial)
{
    if (reserve->count == 0 && serial == 0)
        return;
    queue_clear(&reserve->queue);
    reserve->count = 0;
    review(reserve, 0);
    link_send(reserve->link,
              &(struct message){.type = MESSAGE_RETURNED, .serial = MAX(serial, reserve->last_serial)});
}

static void on_impatience(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    reserve_return(context, 0);
}

struct reserve *reserve_create(struct event_base *base, struct link *link)
{
    struct reserve *reserve = xcalloc(1, sizeof *reserve);
    reserve->link = link;
    reserve->patience = must(evtimer_new(base, on_impatience, reserve));
    return reserve;
}

void reserve_destroy(struct reserve *reserve)
{
    queue_clear(&reserve->queue);
    event_free(reserve->patience);
    free(reserve);
}
