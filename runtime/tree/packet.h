/* What travels over one connection of the tree. Every change here raises PROTOCOL_VERSION.
 *
 * A session's packets follow the route that its latest PACKET_ATTACH laid. Packets are lost only when a
 * connection ends; whoever was below it then sends PACKET_PATH down, every session there attaches again,
 * and both of its ends send again what was not acknowledged. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/model/settings.h"

enum packet_kind {
    /* These keep their order. */
    PACKET_DATA,     /* session, number, ack, body: a message, or nothing for the sender's last word */
    PACKET_MANY,     /* down; body: the three numbers for each of several sessions, zeroes, a message */
    PACKET_ENDED,    /* session: its sender knows it no longer */
    PACKET_DETACHED, /* up; session, number: the epoch whose route has broken */
    PACKET_LEAVING,  /* to children, who should find another parent */

    /* These keep theirs, and may pass the ones above. */
    PACKET_PATH,     /* to children, first and after every change; body: a path */
    PACKET_ATTACH,   /* up; session, number: a new epoch, ack, body: an attachment */
    PACKET_ATTACHED, /* down; session, number: that epoch, ack */
    PACKET_ACK,      /* session, ack. Upwards it is also the heartbeat */
    PACKET_BEAT,     /* from the root to everyone; body: the timing */
    PACKET_OFFER,    /* down; session, number: a node to hang from, body: its addresses */
    PACKET_DECLINE,  /* up; session, number: the node that could not be reached */
    PACKET_KIND_COUNT
};

#define FIRST_URGENT_PACKET PACKET_PATH

struct bytes {
    const char *data;
    size_t length;
};

struct packet {
    enum packet_kind kind;
    int64_t session;
    int64_t number;
    int64_t ack; /* how many of the session's messages the sender has received */
    struct bytes body;
    struct bytes more; /* for sending only: the rest of the body */
    struct bulk *bulk; /* likewise: NULL, or a copy of `more` that channels share */
};

struct bytes bytes_of(const struct buffer *buffer);
struct wire packet_reader(const struct packet *packet);
void packet_transfer_numbers(struct wire *wire, struct packet *packet);

/* Names a session or a branch. It is never THE_ROOT. */
int64_t random_id(void);
#define THE_ROOT 0

struct ancestor {
    int64_t node;
    char *address; /* at which its child reached it; NULL for the sender of the path */
};

/* The way from the root down to a branch, without either. */
struct path {
    struct timing timing;
    struct ancestor *ancestors;
    size_t count;
};

/* For the children of `node`, whose path this is. */
void path_write(const struct path *path, int64_t node, struct buffer *out);
/* Fails, leaving nothing to clear, unless it is a path that `reader` is not on. */
bool path_read(struct path *path, const struct packet *packet, int64_t reader, const char *parent_address);
int64_t path_parent(const struct path *path);
void path_clear(struct path *path);

struct attachment {
    int64_t node;
    int64_t parent;
    bool is_new;   /* so a root that does not know the session begins it */
    bool is_fixed; /* to a local socket */
    bool has_key;
    bool is_on_loopback;
    struct strings addresses; /* for children */
};

#define MOST_NODE_ADDRESSES 8

void attachment_transfer(struct wire *wire, struct attachment *attachment);

/* The times that follow from the root's timing. */
int64_t timing_beat_ms(const struct timing *timing);
int64_t timing_doubt_ms(const struct timing *timing);  /* of silence, after which a node gets no children */
int64_t timing_orphan_ms(const struct timing *timing); /* after which it seeks another parent */
int64_t timing_handshake_ms(const struct timing *timing);
