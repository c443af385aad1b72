/* Inside the model: resizes are granted, queued or refused.
 *
 * The queue is served in turn, and all that it needs is promised to it, so that nothing else takes any. One
 * passes an older one only if they would otherwise wait for each other. */
#pragma once

#include "runtime/model/model.h"

/* Decides what can be decided, and renews the promises. Returns whether it should be called again. */
bool waiters_review(struct model *model);

void waiter_destroy(struct model *model, struct waiter *waiter);

/* Whether the step must wait, since a queued resize is for it or has been promised its licences. */
bool waiters_hold_back(const struct step *step);
