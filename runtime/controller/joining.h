/* Inside the controller: letting nodes in. */
#pragma once

#include "runtime/controller/state.h"

void joining_consider(struct client *client, struct message *join);
/* The holder of an id has answered, or has been lost. */
void joining_review_rivals(struct agent_peer *peer, bool has_answered);
void joining_await_first_nodes(struct controller *controller);
void joining_fail(struct controller *controller, const struct strings *reasons);
