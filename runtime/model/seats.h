/* Inside the model: which of a part's cores are each task's own, once they are resized. A task keeps what it
 * can of those that it had. */
#pragma once

#include "runtime/model/model.h"

/* For an attempt whose cores are about to be resized. */
void seats_prepare(struct attempt *attempt);
/* Gives each task so many. The part's grant has been released, and its node has the cores. */
void seats_resize(struct part *part, int cores);
/* Brings up to date the layout with which the attempt started. */
void seats_rebind(const struct attempt *attempt, struct layout *layout);
