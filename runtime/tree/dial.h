/* Tries several ways up the tree until one gives a path to the root. Each starts a moment after the one
 * before, or as soon as that fails, and is then repeated at its own pace, so a dead one delays no other. */
#pragma once

#include "runtime/tree/branch.h"
#include "runtime/tree/handshake.h"

struct dial;

/* Both run from the loop, and may destroy the dial. */
struct dial_handler {
    /* The callee owns all three, and must destroy the dial. `address` has no host name in it. */
    void (*reached)(void *context, struct channel *channel, struct path *path, char *address);
    /* Every way has failed since the last call. */
    void (*failed)(void *context, enum setback setback, const char *why);
};

/* Borrows `terms`, whose context the handler gets. `node` is the caller's id. */
struct dial *dial_create(struct event_base *base, const struct terms *terms, const struct timing *timing,
                         int64_t node, const struct dial_handler *handler);
/* Takes NULL. */
void dial_destroy(struct dial *dial);

/* Adds a way, to a node or THE_ROOT, before the loop next runs. A repeated one is ignored.
 * `is_proven` says that the root has been reached there. */
void dial_add(struct dial *dial, const char *address, int64_t target, bool is_proven);
