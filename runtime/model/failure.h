/* Inside the model: retries, failure actions, and a job's first failure. */
#pragma once

#include "runtime/model/model.h"

/* For a fault in one of its parts. Nothing that happens to an attempt counts once it is being ended. */
void attempt_fail(struct model *model, const struct part *part, const struct fault *fault);

/* Fails all of a step's waiting indices, for a reason that lies with none of its tasks. `status` is for
 * the job to exit with. */
void step_fail(struct model *model, struct step *step, const char *why, int status);
