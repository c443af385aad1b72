/* What libpmix asks of its host. It calls these on its own thread. */
#pragma once

#include "runtime/wireup/server/guests.h"

extern pmix_server_module_t upcalls;

/* Ends the guest's oldest fence. Takes the contents of `data`. */
void upcalls_finish_fence(struct guest *guest, struct buffer *data);
