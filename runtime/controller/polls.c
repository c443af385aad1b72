#include "runtime/controller/polls.h"

#include "runtime/controller/nodes.h"
#include <inttypes.h>
#include <stdlib.h>

struct poll {
    struct controller *controller;
    int64_t number;
    struct idset silent;
    char *failure;
    struct event *over;
    const struct poll_handler *handler;
    void *context;
    struct poll *prev, *next;
};

static void finish(struct poll *poll, struct controller *controller)
{
    DL_DELETE(poll->controller->polls, poll);
    poll->handler->done(controller, poll->context, poll->failure, idset_is_empty(&poll->silent));
    idset_clear(&poll->silent);
    event_free(poll->over);
    free(poll->failure);
    free(poll);
}

static void on_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct poll *poll = context;
    finish(poll, poll->controller);
}

void poll_start(struct controller *controller, const struct idset *ids, const struct message *question,
                int64_t patience_ms, const struct poll_handler *handler, void *context)
{
    struct poll *poll = xcalloc(1, sizeof *poll);
    /* Unlike any of an earlier controller's, whose answers may still come. */
    *poll = (struct poll){controller, random_number(), .handler = handler, .context = context};
    poll->over = must(evtimer_new(controller->base, on_over, poll));
    DL_APPEND(controller->polls, poll);
    for (int64_t id = IDSET_NONE; (id = idset_next(ids, id)) != IDSET_NONE;) {
        struct agent_peer *peer = peer_find(controller, id);
        if (!peer || peer->node->state == NODE_LOST)
            continue;
        idset_add(&poll->silent, id);
        struct message copy = *question;
        copy.type = MESSAGE_POLL;
        copy.number = poll->number;
        peer_send(peer, &copy);
    }
    timer_set(poll->over, idset_is_empty(&poll->silent) ? 0 : patience_ms);
}

static void tick_off(struct poll *poll, const struct agent_peer *peer)
{
    idset_remove(&poll->silent, peer->id);
    if (idset_is_empty(&poll->silent))
        timer_set(poll->over, 0);
}

void polls_hear(const struct agent_peer *peer, const struct message *answer)
{
    struct poll *poll;
    DL_SEARCH_SCALAR(peer->controller->polls, poll, number, answer->number);
    if (!poll || !idset_contains(&poll->silent, peer->id))
        return;
    if (poll->handler->hear)
        poll->handler->hear(poll->context, peer, answer);
    else if (answer->tail.length > 0 && !poll->failure)
        poll->failure =
            xasprintf("on node %" PRId64 " (%s), %s", peer->id, peer->node->facts.host, answer->tail.data);
    tick_off(poll, peer);
}

void polls_pass_over(const struct agent_peer *peer)
{
    for (struct poll *poll = peer->controller->polls; poll; poll = poll->next)
        tick_off(poll, peer);
}

void polls_destroy(struct controller *controller)
{
    struct poll *poll, *next;
    DL_FOREACH_SAFE (controller->polls, poll, next)
        finish(poll, NULL);
}
