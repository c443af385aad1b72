/* Where the other parts of this installation are. It may have been moved since it was configured. */
#pragma once

#include "runtime/base/alloc.h"

/* The path, to free, of a file in the system's configuration folder. */
NEVER_NULL char *system_settings_path(const char *name);
