/* How a script is run. */
#pragma once

#include "runtime/base/strlist.h"

/* Fills `argv` with the shell's command line. `name` appears in the shell's own messages. */
void script_shell_argv(const char *script, const char *name, struct strings *argv);

/* If the shell would do nothing but split `script` into words and run them, fills `argv` with those.
 * That saves starting a shell, which takes longer than a short task does. */
bool script_plain_argv(const char *script, char *const *env, struct strings *argv);
