/* Inside the model: says what a step lacks. */
#pragma once

#include "runtime/model/model.h"

/* Whether a node of its group is up, or with no group any node. */
bool shortage_has_nodes(const struct step *step);

/* Why a step that is not possible could not start even on idle nodes, and what to do about it. */
void shortage_explain(struct step *step, struct error *error);
/* What a possible step lacks of what is free now, to free; or NULL if the amounts are there. */
char *shortage_now(const struct step *step);
