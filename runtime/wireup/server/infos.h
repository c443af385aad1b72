/* Building the lists of keys and values that libpmix takes. Any failure ends the server. */
#pragma once

#include <pmix.h>
#include <pmix_server.h>
#include <stdbool.h>

/* `action` completes "cannot ...". */
void require(pmix_status_t status, const char *action);

struct infos {
    void *list;
};

struct infos infos_start(void);

/* `value` points to the value, or is the string. It is copied. */
void infos_add(struct infos infos, const char *key, const void *value, pmix_data_type_t type);
void infos_add_text(struct infos infos, const char *key, const char *text);
void infos_add_count(struct infos infos, const char *key, size_t count);
void infos_add_rank(struct infos infos, const char *key, size_t rank);
void infos_add_flag(struct infos infos, const char *key, bool flag);
/* Consumes `inner`. */
void infos_add_list(struct infos infos, const char *key, struct infos inner);

/* Consumes the list, and gives an array of pmix_info_t for infos_free_array(). */
pmix_data_array_t infos_finish(struct infos infos);
void infos_free_array(pmix_data_array_t *array);
