/* The names in a workflow file that may be half written, for completion. */
#pragma once

#include "runtime/base/strlist.h"

/* Adds the keys of the map under `top_key`, such as "steps". Adds none if there is no such map to be read. */
void outline_names(const char *path, const char *top_key, struct strings *names);
