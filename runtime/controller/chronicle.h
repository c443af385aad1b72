/* Inside the controller: times and places, for a job's report. */
#pragma once

#include "runtime/controller/state.h"

void chronicle_launch(struct charge *charge);
void chronicle_arrival(const struct agent_peer *peer);
void chronicle_departure(const struct agent_peer *peer, bool was_lost);
void chronicle_start(struct charge *charge, const struct attempt *attempt);
void chronicle_end(struct charge *charge, const struct attempt *attempt, const struct buffer *figures);
