/* The upcalls that wait for an answer from the agent. libpmix's thread asks, and the main thread answers. */
#pragma once

#include <pmix_server.h>

#include "runtime/link/frame.h"

/* It has one of the callbacks. */
struct pending {
    pmix_op_cbfunc_t changed;
    pmix_lookup_cbfunc_t looked_up;
    pmix_spawn_cbfunc_t spawned;
    pmix_modex_cbfunc_t gathered;
    pmix_info_cbfunc_t grouped;
    pmix_info_cbfunc_t resized;
    void *context;
    pmix_data_array_t members; /* for `grouped`; libpmix keeps them until it is called */
};

/* Sends the request with a new ticket as its `value`. Takes the tail. */
void ticket_send(struct message *request, struct pending pending);
/* Returns false if there is no such ticket. */
bool ticket_take(int64_t number, struct pending *pending);
/* Whether an upcall with this context waits. */
bool ticket_is_open(const void *context);
