#include "runtime/wireup/server/groups.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/hash.h"
#include "runtime/wireup/server/parcels.h"

/* What follows from a collective's members, in whatever order they are listed. */
struct roll {
    uint64_t key; /* the same on every node, and different for every other collective */
    struct idset nodes;
    struct guest **spawned; /* the members' worlds that were spawned on this node */
    size_t spawned_count;
};

static int compare_members(const void *one, const void *other)
{
    const pmix_proc_t *a = *(const pmix_proc_t *const *)one, *b = *(const pmix_proc_t *const *)other;
    int order = strcmp(a->nspace, b->nspace);
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

static void enrol_world(struct roll *roll, const char *name)
{
    struct guest *guest = guest_by_name(name);
    roll->key = hash_text(roll->key, name);
    if (guest && guest != guest_first() && guest->world.node != NOT_HERE)
        *ARRAY_PUSH(roll->spawned, roll->spawned_count) = guest;
}

/* Returns false if the member is none of the attempt's. */
static bool enrol_member(struct roll *roll, const pmix_proc_t *member)
{
    const struct hosted_world *first = &guest_first()->world;
    roll->key = hash_bytes(roll->key, &member->rank, sizeof member->rank);
    if (member->rank == PMIX_RANK_WILDCARD && strcmp(member->nspace, first->name) == 0) {
        for (size_t rank = 0; rank < first->layout.size; rank++)
            idset_add(&roll->nodes, first->layout.tasks[rank].node);
        return true;
    }
    int node = guests_locate(member);
    if (node >= 0)
        idset_add(&roll->nodes, node);
    return node >= 0;
}

static bool call_roll(struct roll *roll, const pmix_proc_t members[], size_t count)
{
    const pmix_proc_t **sorted = xcalloc(count + 1, sizeof(const pmix_proc_t *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &members[i];
    qsort(sorted, count, sizeof(const pmix_proc_t *), compare_members);
    bool is_known = count > 0;
    for (size_t i = 0; is_known && i < count; i++) {
        if (i == 0 || strcmp(sorted[i - 1]->nspace, sorted[i]->nspace) != 0)
            enrol_world(roll, sorted[i]->nspace);
        is_known = enrol_member(roll, sorted[i]);
    }
    free(sorted);
    return is_known;
}

static int64_t new_group_id(void)
{
    static int64_t count;
    const struct hosted_world *first = &guest_first()->world;
    return count++ * first->layout.node_count + first->home + 1;
}

/* `kind` and `name` tell apart the collectives that the same members may have open. */
static pmix_status_t meet(const char *kind, const char *name, const pmix_proc_t members[], size_t count,
                          pmix_byte_object_t data, struct pending pending)
{
    struct roll roll = {.key = hash_text(hash_text(HASH_START, kind), name)};
    struct parcel parcel = {.group_id = new_group_id()};
    buffer_append(&parcel.data, data.bytes, data.size);
    bool is_known = call_roll(&roll, members, count);
    if (is_known && idset_count(&roll.nodes) == 1) {
        parcel_deliver(&pending, &parcel);
    } else if (is_known) {
        struct message request = {.type = SERVER_MEET,
                                  .node = idset_next(&roll.nodes, IDSET_NONE),
                                  .number = (int64_t)roll.key,
                                  .code = (int)idset_count(&roll.nodes)};
        parcel_write(&request.tail, &parcel, roll.spawned, roll.spawned_count);
        ticket_send(&request, pending);
    }
    buffer_clear(&parcel.data);
    idset_clear(&roll.nodes);
    free(roll.spawned);
    return is_known ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED;
}

pmix_status_t group_fence(const pmix_proc_t members[], size_t count, const char *data, size_t length,
                          pmix_modex_cbfunc_t done, void *context)
{
    return meet("fence", "", members, count, (pmix_byte_object_t){(char *)data, length},
                (struct pending){.gathered = done, .context = context});
}

pmix_status_t group_connect(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                            size_t info_count, pmix_op_cbfunc_t done, void *context)
{
    (void)info;
    (void)info_count;
    return meet("connect", "", members, count, (pmix_byte_object_t){0},
                (struct pending){.changed = done, .context = context});
}

pmix_status_t group_disconnect(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                               size_t info_count, pmix_op_cbfunc_t done, void *context)
{
    (void)info;
    (void)info_count;
    return meet("disconnect", "", members, count, (pmix_byte_object_t){0},
                (struct pending){.changed = done, .context = context});
}

/* The type is libpmix's, so `name` cannot be const. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
pmix_status_t group_change(pmix_group_operation_t operation, char name[], const pmix_proc_t members[],
                           size_t count, const pmix_info_t info[], size_t info_count, pmix_info_cbfunc_t done,
                           void *context)
{
    /* Not through `done`: OpenPMIx 5.0.8 would then ask again, and free its record twice. No node keeps
     * anything of a group, so none need wait for another. */
    if (operation != PMIX_GROUP_CONSTRUCT)
        return PMIX_OPERATION_SUCCEEDED;
    pmix_byte_object_t data = {0};
    for (size_t i = 0; i < info_count; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_GROUP_ENDPT_DATA))
            data = info[i].value.data.bo;
    pmix_data_array_t listed = {.type = PMIX_PROC, .size = count, .array = (void *)members};
    return meet("group", name, members, count, data,
                (struct pending){.grouped = done, .context = context, .members = listed});
}
