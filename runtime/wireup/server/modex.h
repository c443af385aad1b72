/* The direct modex: a client wants the data of a rank on another node, and no fence has brought it. */
#pragma once

#include <pmix_server.h>

#include "runtime/link/frame.h"

pmix_status_t modex_ask(const pmix_proc_t *owner, const pmix_info_t info[], size_t info_count,
                        pmix_modex_cbfunc_t done, void *context);

/* For SERVER_FETCH. Returns false if it makes no sense. */
bool modex_serve(const struct message *message);
