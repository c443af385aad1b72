/* Between PMIx_Allocation_request and a resize. docs/resizing.md has the keys. */
#pragma once

#include "runtime/wireup/server/tickets.h"
#include "runtime/wireup/size_request.h"

/* Fills a zeroed `request`, whose resize the caller clears even on failure. */
pmix_status_t sizes_translate(pmix_alloc_directive_t directive, const pmix_info_t info[], size_t count,
                              struct size_request *request);
/* `failure` is NULL if it was granted. */
void sizes_answer(const struct pending *pending, const char *failure);
