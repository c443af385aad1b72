#include "runtime/model/ledger.h"

#include <stdlib.h>
#include <sys/param.h>

struct node *node_create(int64_t id, const char *host, const struct machine *machine)
{
    struct node *node = xcalloc(1, sizeof *node);
    node->id = id;
    node->host = xstrdup(host);
    node->machine = machine;
    node->offered.of[RESOURCE_CORES] = machine_core_count(machine);
    node->free = node->offered;
    idset_add_range(&node->free_cores, 0, machine_core_count(machine) - 1);
    return node;
}

void node_destroy(struct node *node)
{
    idset_clear(&node->free_cores);
    free(node->host);
    free(node);
}

bool amounts_cover(const struct amounts *have, const struct amounts *wanted)
{
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (wanted->of[i] > have->of[i])
            return false;
    return true;
}

void amounts_add(struct amounts *amounts, const struct amounts *other, int times)
{
    for (int i = 0; i < RESOURCE_COUNT; i++)
        amounts->of[i] += other->of[i] * times;
}

/* The first run of `count` members that starts at a multiple of `alignment`, or IDSET_NONE. */
static int64_t find_run(const struct idset *set, int64_t count, int64_t alignment)
{
    for (size_t i = 0; i < idset_range_count(set); i++) {
        struct idrange range = idset_range(set, i);
        int64_t first = roundup(range.first, alignment);
        if (first + count - 1 <= range.last)
            return first;
    }
    return IDSET_NONE;
}

/* Prefers an aligned run, which tends to share a cache and a package, then any run, then the lowest. */
static void take_members(struct idset *from, int64_t count, struct idset *taken)
{
    int64_t first = count ? find_run(from, count, count) : IDSET_NONE;
    if (first == IDSET_NONE)
        first = find_run(from, count, 1);
    for (int64_t id = first == IDSET_NONE ? IDSET_NONE : first - 1; count > 0; count--) {
        id = idset_next(from, id);
        idset_add(taken, id);
    }
    idset_subtract(from, taken);
}

void grant_take(struct grant *grant, struct node *node, const struct amounts *wanted, bool overtook)
{
    *grant = (struct grant){.node = node, .amounts = *wanted, .overtook = overtook};
    amounts_add(&node->free, wanted, -1);
    amounts_add(&node->overtaken, wanted, overtook);
    take_members(&node->free_cores, wanted->of[RESOURCE_CORES], &grant->cores);
}

void grant_release(struct grant *grant)
{
    struct node *node = grant->node;
    amounts_add(&node->free, &grant->amounts, 1);
    amounts_add(&node->overtaken, &grant->amounts, -grant->overtook);
    idset_unite(&node->free_cores, &grant->cores);
    idset_clear(&grant->cores);
}
