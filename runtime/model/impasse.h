/* Inside the model: finds the queued resizes that no amount of waiting will serve.
 *
 * An attempt is taken to end some time, unless a resize waits for it to grow or it is a service, whose users
 * may be among the work that the queue holds back. */
#pragma once

#include "runtime/model/model.h"

/* Each needs the waiters' bills to be up to date, and sets their `is_stuck`. */

/* Whether some are stuck if they are served strictly in turn. */
bool impasse_in_turn(struct model *model);
/* If some are stuck in whatever order they are served, gives the one to refuse, and why. */
struct waiter *impasse_find_victim(struct model *model, struct error *error);
