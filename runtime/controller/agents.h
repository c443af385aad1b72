/* Inside the controller: hearing from nodes. */
#pragma once

#include "runtime/controller/state.h"

void agents_listen(struct agent_peer *peer, struct link *link);
bool agents_apply_report(struct controller *controller, const struct message *report);
