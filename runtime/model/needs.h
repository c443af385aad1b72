/* Inside the model: what one step's progress means for the steps that need it. */
#pragma once

#include "runtime/model/model.h"

/* Looks at every touched step, and those that this touches, until nothing changes. Steps are queued and not
 * followed by recursion, since a chain may be 100,000 long. */
void model_settle(struct model *model);

/* Gives a step its indices, and lets those start whose "each" needs are met. */
void needs_number(struct model *model, struct step *step, const struct idset *indices);

/* Frees, or skips, the same index of the steps that need this one's with "each". */
void needs_index_ended(struct model *model, struct step *step, int64_t index);

void needs_set_ready(struct model *model, struct step *service, bool is_ready);
