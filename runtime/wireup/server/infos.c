#include "runtime/wireup/server/infos.h"

#include "runtime/wireup/server/channel.h"

void require(pmix_status_t status, const char *action)
{
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
        channel_fail("cannot %s: %s", action, PMIx_Error_string(status));
}

struct infos infos_start(void)
{
    return (struct infos){must(PMIx_Info_list_start())};
}

void infos_add(struct infos infos, const char *key, const void *value, pmix_data_type_t type)
{
    require(PMIx_Info_list_add(infos.list, key, value, type), "add to a PMIx list");
}

void infos_add_text(struct infos infos, const char *key, const char *text)
{
    infos_add(infos, key, text, PMIX_STRING);
}

void infos_add_count(struct infos infos, const char *key, size_t count)
{
    infos_add(infos, key, &(uint32_t){(uint32_t)count}, PMIX_UINT32);
}

void infos_add_rank(struct infos infos, const char *key, size_t rank)
{
    infos_add(infos, key, &(pmix_rank_t){(pmix_rank_t)rank}, PMIX_PROC_RANK);
}

void infos_add_flag(struct infos infos, const char *key, bool flag)
{
    infos_add(infos, key, &flag, PMIX_BOOL);
}

void infos_add_list(struct infos infos, const char *key, struct infos inner)
{
    pmix_data_array_t array = infos_finish(inner);
    infos_add(infos, key, &array, PMIX_DATA_ARRAY);
    infos_free_array(&array);
}

pmix_data_array_t infos_finish(struct infos infos)
{
    pmix_data_array_t array = {0};
    require(PMIx_Info_list_convert(infos.list, &array), "convert a PMIx list");
    PMIx_Info_list_release(infos.list);
    return array;
}

void infos_free_array(pmix_data_array_t *array)
{
    PMIX_DATA_ARRAY_DESTRUCT(array);
}
