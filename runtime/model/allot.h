/* Inside the model: a step's placement on a node, and the choice of the cores and GPUs that it needs. */
#pragma once

#include "runtime/model/model.h"

/* Whether only some choices of cores will do, so that having enough free is not enough. */
bool allot_is_particular(const struct step *step);

/* How many tasks an index has on the idle node, or -1 if it can never be placed there. */
int allot_try_idle(const struct step *step, const struct node *node, struct error *error);
/* Whether an index can be placed on what the node has free. */
bool allot_fits(const struct step *step, const struct node *node);
/* Exchanges the members of a fresh grant, which the ledger picks by count, for those that suit the step. */
void allot_refine(const struct step *step, struct grant *grant);
