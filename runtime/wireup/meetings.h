/* Collectives among some of an attempt's nodes. Each sends its parcel to the lowest of them, which answers
 * all with every parcel, in the order in which they came. */
#pragma once

#include "runtime/link/frame.h"
#include "runtime/wireup/world.h"

/* For COURIER_MEET. Returns whether the message made sense. */
bool meetings_join(struct world *first, int from_node, const struct message *message);

void meetings_clear(struct world *first);
