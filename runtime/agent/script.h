/* How a script is run. */
#pragma once

#include "runtime/model/spec.h"

/* Fills `argv` with the command line of the step's shell. */
void script_shell_argv(const char *script, const struct step_spec *step, struct strings *argv);

/* If the default shell would do nothing but split `script` into words and run them, fills `argv` with those.
 * That saves starting a shell, which takes longer than a short task does. */
bool script_plain_argv(const char *script, char *const *env, struct strings *argv);
