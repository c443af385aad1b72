/* Inside the model: refuses, before anything starts, work that never could. */
#pragma once

#include "runtime/model/model.h"

/* Works out what each step's indices want, and adds to `refusal`, unless it is NULL, each that the nodes and
 * pools could never give. */
void admit_job(struct model *model, struct job *job, struct strings *refusal);
/* Works out what its steps want together, for when that has changed. */
void admit_weigh(struct job *job);
