/* Inside the model: jobs come and go. */
#pragma once

#include "runtime/model/model.h"

/* Takes the contents of `spec`, and makes a held job whose steps are measured but not numbered. */
struct job *job_create(struct model *model, struct job_spec *spec, const struct history *history,
                       struct strings *refusal);
/* Gives a held job its id and its turn. */
void job_enter(struct job *job, int64_t id);
/* It has no attempts, and its steps are in none of the model's lists. */
void job_destroy(struct job *job);
