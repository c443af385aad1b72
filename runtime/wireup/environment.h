/* The part of wire-up's environment that muster-pmix needs too. The rest is declared in wireup.h. */
#pragma once

#include <stdbool.h>

/* Whether a NAME=VALUE entry ties a process to the world of whatever launched it. */
bool environment_is_wireup(const char *entry);
