/* How to reach a controller, and to prove that one may. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/model/settings.h"

/* Starts an address that is the name of a local socket: see local_socket.h. */
#define LOCAL_PREFIX '@'

struct contact {
    struct strings addresses; /* "HOST:PORT", "[IPv6]:PORT" or "@NAME", the likeliest first */
    char *key;                /* secret text, or NULL to use MUNGE */
    char *ticket;             /* the name of the ticket whose key that is, or NULL for the instance's */
    enum auth auth;           /* what a node accepts from its children */
    char *munge_socket;       /* NULL for the system's */
};

void contact_transfer(struct wire *wire, struct contact *contact);
struct contact contact_copy(const struct contact *contact);
void contact_clear(struct contact *contact);
