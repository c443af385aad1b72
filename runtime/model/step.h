/* Inside the model: the one place where an index or a step changes state. */
#pragma once

#include "runtime/model/model.h"

void step_init(struct step *step, struct job *job, int number);
void step_clear(struct step *step);

/* Moves one position between states. */
void step_move(struct step *step, int64_t position, enum state from, enum state to);
/* Moves every waiting index to `to`, and returns how many. */
uint64_t step_drop_waiting(struct step *step, enum state to);

/* Call after any change to a step: queues or unqueues it, and if it has ended tells those that need it. */
void step_settle(struct model *model, struct step *step);
/* Sends a queued step to the back. */
void step_requeue(struct model *model, struct step *step);

enum state step_state(const struct step *step);
