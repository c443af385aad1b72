/* Licences: named pools that belong to the instance, and not to any node. None is ever overdrawn,
 * though one may be lowered below what is held. */
#pragma once

#include <stdint.h>

#include "runtime/base/alloc.h"

struct pool {
    char *name;
    int64_t total;
    int64_t free;
    int64_t overtaken; /* held by work that passed an older, blocked request */
    int64_t withheld;  /* by liens */
    bool was_lowered;  /* only then may `free` be negative */
    int64_t held;      /* the scheduler's scratch space, as in a node */
    uint64_t held_mark;
    struct pool *next;
};

struct claim {
    struct pool *pool;
    int64_t count;
};

struct pool *pool_add(struct pool **pools, const char *name, int64_t total);
struct pool *pool_find(struct pool *pools, const char *name);
void pools_destroy(struct pool *pools);

int64_t claims_on(const struct claim *claims, size_t count, const struct pool *pool);
bool claims_are_free(const struct claim *claims, size_t count);
/* Whether the pools would cover them if nothing else were held. */
bool claims_are_possible(const struct claim *claims, size_t count);
/* Takes them, or with `times` -1 gives them back. */
void claims_take(const struct claim *claims, size_t count, bool overtook, int times);
