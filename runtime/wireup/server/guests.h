/* The worlds that this server knows of. The main thread adds them and libpmix's thread looks them up;
 * a guest lasts as long as the process, and only its queue of fences changes. */
#pragma once

#include <pmix_server.h>

#include "runtime/wireup/protocol.h"

struct guest {
    int64_t serial; /* what the agent calls it, or NOT_HERE */
    struct hosted_world world;
    struct buffer description; /* `world` as bytes, if it was spawned here */
    struct waiting_fence *fences;
    struct guest *next;
};

/* Takes what `world` owns. */
struct guest *guest_add(int64_t serial, const struct hosted_world *world);
/* These three return NULL if there is none. The attempt's first world is the first to be added. */
struct guest *guest_first(void);
struct guest *guest_by_serial(int64_t serial);
struct guest *guest_by_name(const char *name);

bool guest_has_local_rank(const struct guest *guest, pmix_rank_t rank);

/* The position, in the first world's layout, of the node that has this rank, or all of this spawned world.
 * It need not be a guest yet. Negative if there is no such node. */
int guests_locate(const pmix_proc_t *member);

struct waiting_fence {
    pmix_modex_cbfunc_t done;
    void *context;
    struct waiting_fence *next;
};

void guest_push_fence(struct guest *guest, pmix_modex_cbfunc_t done, void *context);
/* The oldest, to free, or NULL. */
struct waiting_fence *guest_pop_fence(struct guest *guest);
