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
    for (size_t i = 0; i < count; i++)
        if (claims[i].count > claims[i].pool->free)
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
