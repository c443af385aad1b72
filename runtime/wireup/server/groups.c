#include "runtime/wireup/server/groups.h"

#include <stdlib.h>

#include "runtime/wireup/server/guests.h"
#include "runtime/wireup/server/infos.h"

static bool is_local(const pmix_proc_t *member)
{
    const struct guest *guest = guest_by_name(member->nspace);
    if (!guest)
        return false;
    const struct layout *layout = &guest->world.layout;
    if (member->rank == PMIX_RANK_WILDCARD)
        return layout->node_count == 1;
    return member->rank < layout->size && layout->tasks[member->rank].node == guest->world.node;
}

bool group_is_local(const pmix_proc_t members[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_local(&members[i]))
            return false;
    return true;
}

pmix_status_t group_meet(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                         size_t info_count, pmix_op_cbfunc_t done, void *context)
{
    (void)info;
    (void)info_count;
    if (!group_is_local(members, count))
        return PMIX_ERR_NOT_SUPPORTED;
    done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
}

static void release_results(void *results)
{
    infos_free_array(results);
    free(results);
}

/* With every member here, this node's data is all of it. */
static struct infos describe_group(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                                   size_t info_count)
{
    static size_t last_id;
    struct infos infos = infos_start();
    infos_add(infos, PMIX_GROUP_CONTEXT_ID, &(size_t){++last_id}, PMIX_SIZE);
    infos_add(infos, PMIX_GROUP_MEMBERSHIP,
              &(pmix_data_array_t){.type = PMIX_PROC, .size = count, .array = (void *)members},
              PMIX_DATA_ARRAY);
    for (size_t i = 0; i < info_count; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_GROUP_ENDPT_DATA))
            infos_add(infos, PMIX_GROUP_ENDPT_DATA, &info[i].value.data.bo, PMIX_BYTE_OBJECT);
    return infos;
}

/* The type is libpmix's, so `name` cannot be const. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
pmix_status_t group_change(pmix_group_operation_t operation, char name[], const pmix_proc_t members[],
                           size_t count, const pmix_info_t info[], size_t info_count, pmix_info_cbfunc_t done,
                           void *context)
{
    (void)name;
    if (!group_is_local(members, count))
        return PMIX_ERR_NOT_SUPPORTED;
    /* Not through `done`: OpenPMIx 5.0.8 would then ask again, and free its record twice. */
    if (operation != PMIX_GROUP_CONSTRUCT)
        return PMIX_OPERATION_SUCCEEDED;
    pmix_data_array_t *results = xcalloc(1, sizeof *results);
    *results = infos_finish(describe_group(members, count, info, info_count));
    done(PMIX_SUCCESS, results->array, results->size, context, release_results, results);
    return PMIX_SUCCESS;
}
