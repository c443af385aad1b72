/* Other nodes' requests for the data of a rank here. muster-pmix holds each until that rank has committed,
 * so the agent remembers them, to refuse those that are left when the server goes. */
#pragma once

#include "runtime/link/frame.h"
#include "runtime/wireup/world.h"

/* For COURIER_FETCH. */
void fetches_begin(struct world *first, int from_node, const struct message *message);
/* For SERVER_FETCHED. */
void fetches_finish(struct world *first, const struct message *message);

void fetches_refuse_all(struct world *first);
/* Drops them without a word. */
void fetches_clear(struct world *first);
