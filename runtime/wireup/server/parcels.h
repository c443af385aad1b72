/* What one node's server gives others for a collective or a fetch. The agents do not look inside.
 * A parcel has libpmix's data, and describes the spawned worlds that the reader may not have heard of. */
#pragma once

#include "runtime/wireup/server/guests.h"
#include "runtime/wireup/server/tickets.h"

struct parcel {
    int64_t group_id; /* what this node would call a new group; no other node has the same */
    struct buffer data;
};

/* Appends a parcel that introduces these guests. */
void parcel_write(struct buffer *out, struct parcel *parcel, struct guest *const *guests, size_t count);

/* Completes an upcall with the data of every node. Takes the data. */
void parcel_deliver(const struct pending *pending, struct parcel *whole);

/* For SERVER_PARCELS, on the main thread. Returns false if it makes no sense. */
bool parcels_answer(const struct message *message);
