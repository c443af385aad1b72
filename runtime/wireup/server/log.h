/* Open MPI 5 does not print its warnings and errors: it hands them to its server. */
#pragma once

#include <pmix_server.h>

/* The log upcall. Writes a client's text to this process's stderr. */
void log_for_client(const pmix_proc_t *client, const pmix_info_t entries[], size_t count,
                    const pmix_info_t directives[], size_t directive_count, pmix_op_cbfunc_t done,
                    void *context);
