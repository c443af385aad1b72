/* Inside the model: refuses, before anything starts, work that never could. */
#pragma once

#include "runtime/model/model.h"

/* Works out what each step's indices want, and adds to `refusal` each that no node could ever give. */
void admit_job(struct model *model, struct job *job, struct strings *refusal);
