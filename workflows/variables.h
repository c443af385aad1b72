/* Parameters, `env`, and the check that every ${NAME} will have a value. Nothing is replaced here. */
#pragma once

#include "workflows/reader.h"

/* Notes the variables that every step sees: those of job->env, and the task variables. */
void variables_start(struct reader *reader);

void variables_read_params(struct reader *reader, const struct yaml_node *params);
/* Reports the parameters that neither the file nor --set gave a value. */
void variables_require_params(struct reader *reader, const struct yaml_node *params);

/* A parameter's value, or else the submitter's, or NULL. */
const char *variables_submitted(const struct reader *reader, const char *name);

/* Reports a name that cannot be set. */
void variables_check_name(const struct yaml_node *key, struct diagnostics *list);
key_reader variables_read_env;

/* The step whose list is known to give this step the variable, or NULL. */
const struct draft *variables_owner(const struct draft *draft, const char *name);
/* The step whose file, which is yet to be read, may give it, or NULL. */
const struct draft *variables_possible_owner(const struct draft *draft, const char *name);

/* Checks the names in a step whose needs and lists are settled, and gives its program the ordered `env`. */
void variables_finish_step(struct draft *draft);
