/* Inside the controller: requests to resize. */
#pragma once

#include "runtime/controller/state.h"

void resizes_serve(const struct client *client, const struct message *request);
void resizes_hear(struct agent_peer *peer, const struct message *request);
bool resizes_apply(struct controller *controller, const struct message *entry);
/* `failure` is NULL for one that the model has granted. */
void resizes_conclude(struct controller *controller, int64_t token, const char *failure);
/* To the one peer, or with NULL to every node of the attempt. */
void resizes_refit(struct controller *controller, const struct attempt *attempt, struct agent_peer *only);
/* Call once the model has no more orders. */
void resizes_confirm(struct controller *controller);
/* Once the controller is no longer behind. */
void resizes_take_up_deferred(struct controller *controller);
void resizes_forget_client(const struct client *client);
void resizes_destroy(struct controller *controller);
