/* The controller's end of the tree. Each command or node that reaches it gets a session: a link whose
 * messages arrive once and in order, by whatever path. Nothing here blocks, and nothing leaves the process
 * from inside link_send(). */
#pragma once

#include "runtime/link/contact.h"
#include "runtime/link/link.h"

struct root;

struct root_handler {
    /* A session has begun: the callee owns the link. `ticket` names the one that vouches for it, or is NULL
     * for the instance's own user. The link closes with its connection, until it is enlisted. */
    void (*opened)(void *context, struct link *link, const char *ticket);
    /* The key of a ticket that may be used now, or NULL. */
    const char *(*ticket_key)(void *context, const char *ticket);
};

/* Borrows the listeners; either may be -1. `own` gives the key, `auth` and the MUNGE socket, and is copied.
 * OpenSSL is not set up before the first TCP connection. */
struct root *root_create(struct event_base *base, int local_listener, int tcp_listener,
                         const struct contact *own, const struct timing *timing,
                         const struct root_handler *handler, void *context);
/* Its links must have been destroyed. Gives their last messages a moment to arrive. Takes NULL. */
void root_destroy(struct root *root);

/* Applies to every node from now on. */
void root_set_timing(struct root *root, const struct timing *timing);

/* Makes the session a node of the tree, with a parent in its own group once the root has too many children.
 * Its link now closes only when its branch ends it, or after the node-timeout of silence. */
void root_enlist(struct root *root, struct link *link, const char *group);

/* The link of the node that it hangs from, or NULL for the root. */
struct link *root_parent(const struct root *root, const struct link *link);
