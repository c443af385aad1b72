/* Says, in a few lines, why hosts did not join. */
#pragma once

#include "runtime/providers/allocation.h"

/* `reasons` has, for each host, what went wrong or NULL. `program` is what was to run there. */
void complaint_write(struct strings *lines, const struct allocation *allocation, char *const *reasons,
                     const char *program);
