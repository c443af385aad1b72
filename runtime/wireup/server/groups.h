/* The upcalls for sets of ranks other than a whole world. libpmix has gathered this node's members, so these
 * are complete unless a member is on another node, which is refused. */
#pragma once

#include <pmix_server.h>
#include <stdbool.h>

bool group_is_local(const pmix_proc_t members[], size_t count);

/* For connecting and for disconnecting. */
pmix_status_t group_meet(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                         size_t info_count, pmix_op_cbfunc_t done, void *context);

/* Open MPI makes a session's communicators with this. */
pmix_status_t group_change(pmix_group_operation_t operation, char name[], const pmix_proc_t members[],
                           size_t count, const pmix_info_t info[], size_t info_count, pmix_info_cbfunc_t done,
                           void *context);
