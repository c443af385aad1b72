/* An ordered, two-way channel for messages: within one process, or over a socket.
 * Handlers run from the event loop, never from inside link_send(), and may destroy the link.
 * A link sets no bound on what it queues: protocols bound their bulk data with credits. */
#pragma once

#include <event2/event.h>

#include "runtime/link/frame.h"

struct link;

struct link_handler {
    /* May take the tail, by leaving an empty one. */
    void (*receive)(void *context, struct message *message);
    /* The peer has gone or has sent nonsense, and all its earlier messages were received. Called once. */
    void (*closed)(void *context);
};

/* Two ends in this process. Messages cross without being encoded or copied. */
void link_pair(struct event_base *base, struct link **one, struct link **other);

/* Owns the connected stream socket `fd`. */
struct link *link_open(struct event_base *base, int fd);

/* Whatever takes a link's messages to the far end, as the tree does. */
struct link_carrier {
    /* Sends the message over each of the links that have these `ends`. Takes the tail. */
    void (*send)(void *context, void *const *ends, size_t count, struct message *message);
    /* Its owner has destroyed it, whether or not it was severed. */
    void (*destroyed)(void *context, void *end);
    void *context;
};

/* `carrier` must outlive the link. */
struct link *link_carried(struct event_base *base, const struct link_carrier *carrier, void *end);
/* For the carrier: a message has arrived, and its tail is taken; or no more will. */
void link_inject(struct link *link, struct message *message);
void link_sever(struct link *link);
/* The link's `end` if this is its carrier, else NULL. */
void *link_end(const struct link *link, const struct link_carrier *carrier);

/* Call before the loop next runs. `handler` must outlive the link. */
void link_listen(struct link *link, const struct link_handler *handler, void *context);
/* The context that it was last given. */
void *link_context(const struct link *link);

/* Takes the message's tail. Messages sent in one turn of the loop travel together. */
void link_send(struct link *link, struct message *message);
/* The same over several links. A carrier gets one message for all of its own. */
void link_send_all(struct link *const *links, size_t count, struct message *message);

/* Hands over, now, whatever the peer has already sent. Not for use inside this link's own handler. */
void link_poll(struct link *link);

/* Hands over nothing more until the next link_listen(). */
void link_hold(struct link *link);

/* Whether everything sent has left this end. */
bool link_is_flushed(const struct link *link);
/* Blocks until that is so, or the peer has taken nothing for `patience_ms` (-1 for ever). */
void link_flush(struct link *link, int patience_ms);

/* Sends what can go without waiting, then closes. Takes NULL. */
void link_destroy(struct link *link);
