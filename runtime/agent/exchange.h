/* Inside the uplink: one attempt's fences and messages among its nodes. The controller keeps none of these
 * across a crash, so the nodes number them, and keep them until they are known to have arrived. */
#pragma once

#include "runtime/link/protocol.h"

struct exchange;

struct exchange *exchange_create(void);
void exchange_destroy(struct exchange *exchange);

/* In each, `controller` is NULL while there is none. */

/* Takes the tail of the agent's MESSAGE_FENCE or MESSAGE_PEER. */
void exchange_send(struct exchange *exchange, struct message *message, struct link *controller);
/* Returns whether a message of those types is news for the agent. */
bool exchange_receive(struct exchange *exchange, const struct message *message, struct link *controller);
void exchange_send_again(const struct exchange *exchange, struct link *controller);
