/* Licences: named pools that belong to the instance, and not to any node. None is ever overdrawn,
 * though one may be lowered below what is held. */
#pragma once

#include <stdint.h>

#include "runtime/base/wire.h"
#include "runtime/model/sums.h"

struct pool {
    char *name;
    int64_t total;
    int64_t free;
    int64_t overtaken; /* held by work that passed an older, blocked request */
    int64_t withheld;  /* by liens */
    bool was_lowered;  /* only then may `free` be negative */
    int64_t held;      /* the scheduler's scratch space, as in a node */
    uint64_t held_mark;
    struct sums sums;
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
/* Whether they are free, and not promised under that mark. */
bool claims_are_spare(const struct claim *claims, size_t count, uint64_t promise_mark);
/* Whether the pools would cover them if nothing else were held. */
bool claims_are_possible(const struct claim *claims, size_t count);
/* Takes them, or with `times` -1 gives them back. */
void claims_take(const struct claim *claims, size_t count, bool overtook, int times);

/* These change a list, and no pool. A claim of none is left out. */
struct claim *claims_copy(const struct claim *claims, size_t count);
void claims_set(struct claim **claims, size_t *count, struct claim claim);
/* Reading replaces the list. */
void claims_transfer(struct wire *wire, struct pool *pools, struct claim **claims, size_t *count);
