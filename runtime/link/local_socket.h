/* Unix sockets between one user's processes. Their names are abstract, so they need no file system that can
 * hold a socket and leave nothing behind; anyone may connect to such a name, so both sides check the other's
 * uid. */
#pragma once

#include "runtime/base/error.h"

/* Returns a non-blocking listener, or -1. */
int local_listen(const char *name, struct error *error);
/* Each returns -1 if there is no peer, or it is another user's. */
int local_accept(int listener);
int local_connect(const char *name);
