/* Inside the controller: fences and messages among the nodes of an attempt. */
#pragma once

#include "runtime/controller/state.h"

void worlds_hear(struct agent_peer *peer, struct message *message);
void worlds_forget(struct controller *controller, int64_t serial);
void worlds_destroy(struct controller *controller);
/* NULL unless the attempt is a slice of a larger world. */
const struct slice_plan *worlds_slice(const struct controller *controller, const struct attempt *attempt);
/* The model's number for a task that an agent knows by its rank in the whole world. */
int worlds_own_rank(const struct controller *controller, const struct attempt *attempt, int rank);
/* From a slice's command. */
void worlds_hear_from_afar(struct charge *charge, struct message *message);
