#include "runtime/model/pools.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct pool *pool_add(struct pool **pools, const char *name, int64_t total)
{
    struct pool *pool = xcalloc(1, sizeof *pool);
    *pool = (struct pool){.name = xstrdup(name), .total = total, .free = total};
    LL_APPEND(*pools, pool);
    return pool;
}

struct pool *pool_find(struct pool *pools, const char *name)
{
    while (pools && strcmp(pools->name, name) != 0)
        pools = pools->next;
    return pools;
}

void pools_destroy(struct pool *pools)
{
    while (pools) {
        struct pool *next = pools->next;
        free(pools->name);
        free(pools);
        pools = next;
    }
}

int64_t claims_on(const struct claim *claims, size_t count, const struct pool *pool)
{
    for (size_t i = 0; i < count; i++)
        if (claims[i].pool == pool)
            return claims[i].count;
    return 0;
}

bool claims_are_free(const struct claim *claims, size_t count)
{
    return claims_are_spare(claims, count, 0);
}

bool claims_are_spare(const struct claim *claims, size_t count, uint64_t promise_mark)
{
    for (size_t i = 0; i < count; i++)
        if (claims[i].count > claims[i].pool->free - sum_get(&claims[i].pool->sums.promised, promise_mark))
            return false;
    return true;
}

bool claims_are_possible(const struct claim *claims, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (claims[i].count > claims[i].pool->total)
            return false;
    return true;
}

void claims_take(const struct claim *claims, size_t count, bool overtook, int times)
{
    for (size_t i = 0; i < count; i++) {
        claims[i].pool->free -= claims[i].count * times;
        claims[i].pool->overtaken += overtook ? claims[i].count * times : 0;
    }
}

struct claim *claims_copy(const struct claim *claims, size_t count)
{
    return count ? memcpy(xcalloc(count, sizeof *claims), claims, count * sizeof *claims) : NULL;
}

void claims_set(struct claim **claims, size_t *count, struct claim claim)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if ((*claims)[i].pool != claim.pool)
            (*claims)[kept++] = (*claims)[i];
    *count = kept;
    if (claim.count == 0)
        return;
    *claims = xreallocarray(*claims, kept + 1, sizeof **claims);
    (*claims)[(*count)++] = claim;
}

void claims_transfer(struct wire *wire, struct pool *pools, struct claim **claims, size_t *count)
{
    bool is_reading = wire_is_reading(wire);
    int64_t listed = wire_bounded(wire, (int64_t)*count, INT64_MAX);
    if (is_reading)
        *count = 0;
    for (int64_t i = 0; i < listed && !wire->failed; i++) {
        char *name = is_reading ? NULL : (*claims)[i].pool->name;
        wire_text(wire, &name);
        int64_t amount = wire_bounded(wire, is_reading ? 0 : (*claims)[i].count, INT64_MAX);
        if (!is_reading)
            continue;
        struct pool *pool = name ? pool_find(pools, name) : NULL;
        wire_check(wire, pool);
        if (pool)
            claims_set(claims, count, (struct claim){pool, amount});
        free(name);
    }
}
