/* Tasks' descendants that outlived a Muster whose processes were all killed at once. */
#pragma once

#include "runtime/base/strlist.h"

/* Whether the process's environment, as it was at its start, has all of these NAME=VALUE entries. */
bool process_has_entries(int pid, const struct strings *entries);

/* Kills this user's processes on this machine that have all of the entries, and returns how many there were.
 * Does nothing if this process has them itself. */
int leftovers_kill(const struct strings *entries);
