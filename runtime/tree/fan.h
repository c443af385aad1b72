/* The connections below the root or a node, and which session lies behind which. */
#pragma once

#include <uthash.h>

#include "runtime/tree/channel.h"

struct fan_child {
    struct fan *fan;
    struct channel *channel;
    const void *standing; /* the root's: what it proved */
    int64_t heard_ms;
    struct route *routes;
    struct buffer addressees; /* of the message being fanned out */
    struct fan_child *next_addressed;
    struct fan_child *prev, *next;
};

/* Its owner allocates and frees it. */
struct route {
    int64_t session;
    int64_t epoch;
    struct fan_child *child; /* NULL while it is broken */
    struct route *prev, *next;
    UT_hash_handle hh;
};

struct fan_handler {
    void (*receive)(void *context, struct fan_child *child, const struct packet *packet);
    /* Its child has gone. May forget the route. */
    void (*broken)(void *context, struct route *route);
};

/* Start from the first two fields. */
struct fan {
    const struct fan_handler *handler;
    void *context;
    struct fan_child *children;
    struct route *routes;
    struct fan_child *addressed;
};

/* Owns the channel, and sends it the path of `node`. */
void fan_adopt(struct fan *fan, struct channel *channel, const void *standing, const struct path *path,
               int64_t node);
void fan_drop(struct fan_child *child);
/* Drops every child. */
void fan_close(struct fan *fan);

struct route *fan_find(const struct fan *fan, int64_t session);
void fan_remember(struct fan *fan, struct route *route);
void fan_forget(struct fan *fan, struct route *route);
/* `child` may be NULL. */
void route_lay(struct route *route, struct fan_child *child);
/* NULL for no route, or a broken one. */
struct channel *route_channel(const struct route *route);

void fan_broadcast(struct fan *fan, const struct packet *packet);

/* One message for many sessions: address it to each, by the numbers of a packet, then send it. */
void fan_address(struct fan *fan, const struct route *route, const struct packet *numbers);
void fan_send(struct fan *fan, struct bytes body, struct bytes more);
/* Reads the next addressee of a PACKET_MANY. After the last, the wire is at the message. */
bool fan_next_addressee(struct wire *wire, struct packet *numbers);

/* As channel_flush() and channel_move(), for every child. */
bool fan_flush(struct fan *fan);
void fan_move(struct fan *fan, struct event_base *base);
