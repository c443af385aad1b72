/* One end of a session: numbers its messages, keeps them until they are acknowledged, and hands those of the
 * other end to its link once and in order. A zeroed stream is new. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/tree/channel.h"

/* A message as bytes, shared by every stream that has still to see it acknowledged. */
struct cargo;

/* Takes the message's tail. NULL makes the sender's last word. The caller holds one reference. */
struct cargo *cargo_create(struct message *message);
void cargo_release(struct cargo *cargo);

struct stream {
    bool is_fixed; /* to one connection, so nothing is kept or acknowledged */
    int64_t sent;
    int64_t received;
    int64_t confirmed;        /* the last value of `received` that the other end was told */
    size_t unconfirmed_bytes; /* since then */
    struct kept *kept;
};

/* Gives the cargo its number. The packet, which the caller sends, borrows from the cargo. */
struct packet stream_send(struct stream *stream, int64_t session, struct cargo *cargo);
void stream_resend(struct stream *stream, int64_t session, struct channel *channel);

/* A packet of that kind which acknowledges all that was received. */
struct packet stream_confirm(struct stream *stream, int64_t session, enum packet_kind kind);
/* Lets go of what the other end has. */
void stream_settle(struct stream *stream, int64_t ack);

/* Takes a PACKET_DATA that came over `channel`. `link` may be NULL. Returns false if it ends the session. */
bool stream_receive(struct stream *stream, const struct packet *packet, struct channel *channel,
                    struct link *link);

void stream_clear(struct stream *stream);
