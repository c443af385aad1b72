/* Parameters, `env`, and the check that every ${NAME} will have a value. Nothing is replaced here. */
#pragma once

#include "workflows/reader.h"

/* Notes the variables that every step sees: those of job->env, and the task variables. */
void variables_start(struct reader *reader);

void variables_read_params(struct reader *reader, const struct node *params);
/* Reports the parameters that neither the file nor --set gave a value. */
void variables_require_params(struct reader *reader, const struct node *params);

/* Adds an `env` map to the draft's scope, over the entries that have the same names. */
void variables_read_env(struct draft *draft, const struct entry *entry);
/* Checks the names in a step whose keys have all been read, and gives its program the ordered `env`. */
void variables_finish_step(struct draft *draft);

void scope_clear(struct scope *scope);
