/* Inside the model: the lists that give indices their variables. */
#pragma once

#include "runtime/model/model.h"

/* Gives a step the contents of its each-row or each-line file. If they will not do, the step fails. */
void lists_load(struct model *model, struct step *step, const struct buffer *text);

/* Sets what the step's lists give one of its indices. */
void lists_variables(const struct step *step, int64_t index, struct strings *variables);
