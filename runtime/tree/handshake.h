/* Turns a new connection into a channel: checks the version, then over TCP agrees on a key and starts TLS.
 * The caller bounds the time that it takes. */
#pragma once

#include "runtime/link/contact.h"
#include "runtime/tree/channel.h"

struct handshake;

/* Who this end is, and whom it lets in. */
struct terms {
    const struct contact *own;
    /* The key of a ticket other than its own, or NULL. May itself be NULL. */
    const char *(*ticket_key)(void *context, const char *ticket);
    void *context;
};

struct handshake_result {
    struct channel *channel; /* the callee's; NULL on failure */
    const char *ticket;      /* that the connector showed, or NULL */
    bool is_refusal;         /* trying again will not help */
    const char *why;
};

/* Called from the loop. Must destroy the handshake, after which `result` is no more. */
typedef void handshake_done(void *context, const struct handshake_result *result);

enum handshake_role {
    AS_CONNECTOR,
    AS_LISTENER
};

/* Owns `fd`, and borrows `terms`. The uid at the other end of a local socket has been checked. */
struct handshake *handshake_start(struct event_base *base, int fd, bool is_local, enum handshake_role role,
                                  const struct terms *terms, handshake_done *done, void *context);
/* Takes NULL. */
void handshake_destroy(struct handshake *handshake);
