/* The upcalls that the agent answers: names, spawning and resizing. */
#pragma once

#include <pmix_server.h>

#include "runtime/link/frame.h"

pmix_status_t request_publish(const pmix_proc_t *client, const pmix_info_t info[], size_t count,
                              pmix_op_cbfunc_t done, void *context);
pmix_status_t request_lookup(const pmix_proc_t *client, char **keys, const pmix_info_t info[], size_t count,
                             pmix_lookup_cbfunc_t done, void *context);
pmix_status_t request_unpublish(const pmix_proc_t *client, char **keys, const pmix_info_t info[],
                                size_t count, pmix_op_cbfunc_t done, void *context);
pmix_status_t request_spawn(const pmix_proc_t *client, const pmix_info_t info[], size_t count,
                            const pmix_app_t apps[], size_t app_count, pmix_spawn_cbfunc_t done,
                            void *context);
pmix_status_t request_resize(const pmix_proc_t *client, pmix_alloc_directive_t directive,
                             const pmix_info_t info[], size_t count, pmix_info_cbfunc_t done, void *context);

/* Passes a SERVER_ANSWER on to its client. Returns false if it makes no sense. */
bool requests_answer(const struct message *message);
