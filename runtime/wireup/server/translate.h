/* Between libpmix's structures and the agent's requests. The caller clears each request. */
#pragma once

#include <pmix_server.h>

#include "runtime/wireup/names.h"
#include "runtime/wireup/spawn_request.h"

/* Each value becomes text that also holds its type, its key and its publisher. */
struct name_request translate_publish(const pmix_proc_t *client, const pmix_info_t info[], size_t count);
/* Reads such text into a zeroed `found`. Returns false if it is other text, as from a PMI-1 client. */
bool translate_value(const char *text, pmix_pdata_t *found);

/* For a lookup or an unpublish. */
struct name_request translate_keys(char **keys, const pmix_info_t info[], size_t count);

struct spawn_request translate_spawn(const pmix_info_t info[], size_t count, const pmix_app_t apps[],
                                     size_t app_count);
