/* Inside the model: the order in which steps are offered resources. The oldest job comes first, and within a
 * job the step that has waited longest. */
#pragma once

#include "runtime/model/model.h"

void queue_keep(struct model *model, struct step *step, bool belongs);
/* If that ends the step's turn, it leaves its job's queue, to join it at the back when it is next reviewed.
 */
void queue_count_start(struct step *step);
/* Each gives NULL at the end. */
struct step *queue_first(const struct model *model);
struct step *queue_next(const struct step *step);

/* Keeps the step among the delayed, in order, for just as long as its first retry is not due. */
void queue_keep_delayed(struct model *model, struct step *step);
