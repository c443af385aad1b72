/* A client waits until an upcall returns, so a report written here reaches the agent before the client's
 * exit. */
#include "runtime/wireup/server/upcalls.h"

#include <stdlib.h>

#include "runtime/wireup/server/channel.h"
#include "runtime/wireup/server/groups.h"
#include "runtime/wireup/server/log.h"
#include "runtime/wireup/server/modex.h"
#include "runtime/wireup/server/parcels.h"
#include "runtime/wireup/server/requests.h"

static pmix_status_t report(enum server_message type, const pmix_proc_t *client, int code)
{
    const struct guest *guest = guest_by_name(client->nspace);
    if (!guest)
        return PMIX_ERR_NOT_FOUND;
    channel_send(
        &(struct message){.type = type, .serial = guest->serial, .rank = (int)client->rank, .code = code});
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_connected(const pmix_proc_t *client, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    (void)done;
    (void)context;
    return report(SERVER_JOINED, client, 0);
}

static pmix_status_t on_finalized(const pmix_proc_t *client, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    (void)done;
    (void)context;
    return report(SERVER_FINALIZED, client, 0);
}

/* Whichever processes it names, an abort ends the whole world. */
static pmix_status_t on_abort(const pmix_proc_t *client, void *object, int code, const char text[],
                              pmix_proc_t targets[], size_t target_count, pmix_op_cbfunc_t done,
                              void *context)
{
    (void)object;
    (void)text;
    (void)targets;
    (void)target_count;
    (void)done;
    (void)context;
    return report(SERVER_ABORTED, client, code);
}

/* The guest whose every rank, and nothing else, is a member; or NULL. */
static struct guest *whole_guest(const pmix_proc_t members[], size_t count)
{
    struct guest *guest = count ? guest_by_name(members[0].nspace) : NULL;
    if (!guest)
        return NULL;
    for (size_t i = 1; i < count; i++)
        if (!PMIX_CHECK_NSPACE(members[i].nspace, members[0].nspace))
            return NULL;
    return members[0].rank == PMIX_RANK_WILDCARD || count == guest->world.layout.size ? guest : NULL;
}

static pmix_status_t begin_fence(const pmix_proc_t members[], size_t count, const char *data, size_t length,
                                 pmix_modex_cbfunc_t done, void *context)
{
    struct guest *guest = whole_guest(members, count);
    if (!guest)
        return group_fence(members, count, data, length, done, context);
    struct message message = {.type = SERVER_FENCE, .serial = guest->serial};
    buffer_append(&message.tail, data, length);
    guest_push_fence(guest, done, context);
    channel_send(&message);
    return PMIX_SUCCESS;
}

/* Alone among the arguments of upcalls, `data` is the host's to free. */
static pmix_status_t on_fence(const pmix_proc_t members[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *data, size_t length, pmix_modex_cbfunc_t done,
                              void *context)
{
    (void)info;
    (void)info_count;
    pmix_status_t status = begin_fence(members, count, data, length, done, context);
    free(data);
    return status;
}

void upcalls_finish_fence(struct guest *guest, struct buffer *data)
{
    struct waiting_fence *fence = guest_pop_fence(guest);
    if (!fence)
        channel_fail("the agent ended a fence that had not begun");
    struct parcel whole = {.data = *data};
    *data = (struct buffer){0};
    parcel_deliver(&(struct pending){.gathered = fence->done, .context = fence->context}, &whole);
    free(fence);
}

pmix_server_module_t upcalls = {
    .client_connected = on_connected,
    .client_finalized = on_finalized,
    .abort = on_abort,
    .fence_nb = on_fence,
    .direct_modex = modex_ask,
    .publish = request_publish,
    .lookup = request_lookup,
    .unpublish = request_unpublish,
    .spawn = request_spawn,
    .allocate = request_resize,
    .connect = group_connect,
    .disconnect = group_disconnect,
    .group = group_change,
    .log = log_for_client,
};
