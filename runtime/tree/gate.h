/* Accepts connections on a listener, and hands over those that prove themselves.
 * Until then they are strangers, bounded in number and in time. */
#pragma once

#include "runtime/tree/handshake.h"

struct gate;

/* The callee owns the channel. `ticket` is the one that it showed, or NULL. Must not destroy the gate. */
typedef void gate_admit(void *context, struct channel *channel, const char *ticket);

/* Borrows `listener`, `terms` and `timing`. `admit` gets the context of the terms.
 * Returns NULL for a listener of -1. */
struct gate *gate_create(struct event_base *base, int listener, bool is_local, const struct terms *terms,
                         const struct timing *timing, gate_admit *admit);
/* Takes NULL. */
void gate_destroy(struct gate *gate);
