/* Inside the controller: snapshots, and the way back after a crash. */
#pragma once

#include "runtime/controller/state.h"

void snapshot_write(struct controller *controller, struct buffer *out);
int recover(struct controller *controller, struct error *error);
void recovery_node_is_back(struct agent_peer *peer);
