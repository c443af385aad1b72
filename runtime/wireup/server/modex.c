#include "runtime/wireup/server/modex.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/wireup/server/channel.h"
#include "runtime/wireup/server/parcels.h"

/* The `rank` of a request for no more than a world's description. */
#define NO_OWNER (-1)

struct fetch {
    struct message answer;
    struct guest *introduced; /* NULL if the asker knows the world */
};

pmix_status_t modex_ask(const pmix_proc_t *owner, const pmix_info_t info[], size_t info_count,
                        pmix_modex_cbfunc_t done, void *context)
{
    (void)info;
    (void)info_count;
    int node = guests_locate(owner);
    if (node < 0 || node == guest_first()->world.home)
        return PMIX_ERR_NOT_FOUND;
    /* When a world is registered, libpmix repeats the upcalls about it that are still open. */
    if (ticket_is_open(context))
        return PMIX_SUCCESS;
    struct message request = {.type = SERVER_FETCH,
                              .node = node,
                              .rank = owner->rank <= INT_MAX ? (int)owner->rank : NO_OWNER,
                              .code = !guest_by_name(owner->nspace)};
    buffer_append_text(&request.tail, owner->nspace);
    ticket_send(&request, (struct pending){.gathered = done, .context = context});
    return PMIX_SUCCESS;
}

/* A rank that has put nothing for other nodes is no reason to hold the description back. */
static void on_data(pmix_status_t status, char *data, size_t length, void *context)
{
    struct fetch *fetch = context;
    struct parcel parcel = {0};
    if (status == PMIX_SUCCESS)
        buffer_append(&parcel.data, data, length);
    if (status == PMIX_SUCCESS || fetch->introduced)
        parcel_write(&fetch->answer.tail, &parcel, &fetch->introduced, fetch->introduced ? 1 : 0);
    channel_send(&fetch->answer);
    buffer_clear(&parcel.data);
    free(fetch);
}

bool modex_serve(const struct message *message)
{
    if (!guest_first())
        return false;
    struct guest *guest = guest_by_name(buffer_text(&message->tail));
    struct fetch *fetch = xcalloc(1, sizeof *fetch);
    fetch->answer = (struct message){.type = SERVER_FETCHED, .node = message->node, .value = message->value};
    fetch->introduced = message->code ? guest : NULL;
    pmix_proc_t owner;
    PMIX_LOAD_PROCID(&owner, buffer_text(&message->tail), (pmix_rank_t)message->rank);
    if (!guest || !guest_has_local_rank(guest, owner.rank) ||
        PMIx_server_dmodex_request(&owner, on_data, fetch) != PMIX_SUCCESS)
        on_data(PMIX_ERR_NOT_FOUND, NULL, 0, fetch);
    return true;
}
