/* The upcalls for sets of ranks other than a whole world. libpmix has gathered this node's members, so each
 * is complete at once unless there are members on other nodes. */
#pragma once

#include <pmix_server.h>

pmix_status_t group_fence(const pmix_proc_t members[], size_t count, const char *data, size_t length,
                          pmix_modex_cbfunc_t done, void *context);

pmix_status_t group_connect(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                            size_t info_count, pmix_op_cbfunc_t done, void *context);
pmix_status_t group_disconnect(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                               size_t info_count, pmix_op_cbfunc_t done, void *context);

/* Open MPI makes a session's communicators with this. */
pmix_status_t group_change(pmix_group_operation_t operation, char name[], const pmix_proc_t members[],
                           size_t count, const pmix_info_t info[], size_t info_count, pmix_info_cbfunc_t done,
                           void *context);
