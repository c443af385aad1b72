/* An authenticated connection that carries packets. Those of one turn of the loop are written together.
 * An urgent packet waits behind at most a block of the others, however many are queued or however large. */
#pragma once

#include <event2/event.h>

#include "runtime/tree/packet.h"
#include "runtime/tree/tls.h"

struct channel;

/* Both may destroy the channel. */
struct channel_handler {
    /* The packet's body lasts until this returns. */
    void (*receive)(void *context, const struct packet *packet);
    /* The peer has gone or has sent nonsense. Must destroy the channel. */
    void (*closed)(void *context);
};

/* Owns `fd` and `tls`, which is NULL for a local socket. */
struct channel *channel_create(struct event_base *base, int fd, struct tls *tls);
/* Call before the loop next runs, or again from a handler to redirect the packets that follow. */
void channel_listen(struct channel *channel, const struct channel_handler *handler, void *context);
/* Sends what can go without waiting, then closes. Takes NULL. */
void channel_destroy(struct channel *channel);

/* Holds the bytes once, however many channels they wait in. NULL if they are too few for that to matter. */
struct bulk *bulk_create(struct bytes bytes);
/* Gives up the creator's hold. Takes NULL. */
void bulk_release(struct bulk *bulk);

/* Only queues. Drops the packet if `channel` is NULL. */
void channel_send(struct channel *channel, const struct packet *packet);
/* Sends what can go without waiting, and returns whether all has left this machine. Takes NULL. */
bool channel_flush(struct channel *channel);

bool channel_is_local(const struct channel *channel);
int channel_fd(const struct channel *channel);

/* Goes on under another loop. Takes NULL. */
void channel_move(struct channel *channel, struct event_base *base);
