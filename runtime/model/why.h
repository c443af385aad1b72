/* Inside the model: why a step's waiting indices wait. */
#pragma once

#include "runtime/model/model.h"

/* To free, or NULL if none waits. */
char *step_why(const struct model *model, struct step *step);
