/* What a host's name may be, and which names mean this machine. */
#pragma once

#include "runtime/base/error.h"

/* Refuses a name that a remote shell could take for an option, or a shell for code. */
int host_name_check(const char *name, struct error *error);
/* The same for "[USER@]NAME". */
int host_login_check(const char *login, struct error *error);

/* The resolver is asked only about this machine's own name, only if `name` adds a domain to that, and never
 * when `offline`. */
bool host_is_this_machine(const char *name, bool offline);
