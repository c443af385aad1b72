/* The worlds that this server hosts. The main thread adds them and libpmix's thread looks them up;
 * a guest lasts as long as the process, and only its queue of fences changes. */
#pragma once

#include <pmix_server.h>

#include "runtime/wireup/protocol.h"

struct guest {
    int64_t serial; /* what the agent calls it */
    struct hosted_world world;
    struct waiting_fence *fences;
    struct guest *next;
};

/* Takes what `world` owns. */
struct guest *guest_add(int64_t serial, const struct hosted_world *world);
/* These two return NULL if there is none. */
struct guest *guest_by_serial(int64_t serial);
struct guest *guest_by_name(const char *name);

struct waiting_fence {
    pmix_modex_cbfunc_t done;
    void *context;
    struct waiting_fence *next;
};

void guest_push_fence(struct guest *guest, pmix_modex_cbfunc_t done, void *context);
/* The oldest, to free, or NULL. */
struct waiting_fence *guest_pop_fence(struct guest *guest);
