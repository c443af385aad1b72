#include "runtime/wireup/server/guests.h"

#include <pthread.h>
#include <string.h>
#include <utlist.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct guest *guests;
static struct guest *first; /* set before libpmix has a client */

struct guest *guest_add(int64_t serial, const struct hosted_world *world)
{
    struct guest *guest = xcalloc(1, sizeof *guest);
    guest->serial = serial;
    guest->world = *world;
    struct wire wire = wire_writer(&guest->description);
    if (!first)
        first = guest;
    else if (serial != NOT_HERE)
        hosted_world_transfer(&wire, &guest->world);
    pthread_mutex_lock(&lock);
    LL_PREPEND(guests, guest);
    pthread_mutex_unlock(&lock);
    return guest;
}

/* Guests are only ever added in front, so the rest of the list can be walked without the lock. */
static struct guest *newest(void)
{
    pthread_mutex_lock(&lock);
    struct guest *guest = guests;
    pthread_mutex_unlock(&lock);
    return guest;
}

struct guest *guest_first(void)
{
    return first;
}

struct guest *guest_by_serial(int64_t serial)
{
    struct guest *guest = newest();
    while (guest && guest->serial != serial)
        guest = guest->next;
    return guest;
}

struct guest *guest_by_name(const char *name)
{
    struct guest *guest = newest();
    while (guest && strcmp(guest->world.name, name) != 0)
        guest = guest->next;
    return guest;
}

bool guest_has_local_rank(const struct guest *guest, pmix_rank_t rank)
{
    const struct layout *layout = &guest->world.layout;
    return rank < layout->size && layout->tasks[rank].node == guest->world.node;
}

int guests_locate(const pmix_proc_t *member)
{
    const struct layout *layout = &first->world.layout;
    if (strcmp(member->nspace, first->world.name) == 0)
        return member->rank < layout->size ? layout->tasks[member->rank].node : -1;
    int node = spawned_name_node(first->world.name, member->nspace);
    return node < layout->node_count ? node : -1;
}

void guest_push_fence(struct guest *guest, pmix_modex_cbfunc_t done, void *context)
{
    struct waiting_fence *fence = xcalloc(1, sizeof *fence);
    fence->done = done;
    fence->context = context;
    pthread_mutex_lock(&lock);
    LL_APPEND(guest->fences, fence);
    pthread_mutex_unlock(&lock);
}

struct waiting_fence *guest_pop_fence(struct guest *guest)
{
    pthread_mutex_lock(&lock);
    struct waiting_fence *fence = guest->fences;
    if (fence)
        guest->fences = fence->next;
    pthread_mutex_unlock(&lock);
    return fence;
}
