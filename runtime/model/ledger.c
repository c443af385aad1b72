#include "runtime/model/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/model/catalog.h"
#include "runtime/model/spec.h"

struct node *node_create(struct node_facts *facts, struct catalog *catalog)
{
    struct node *node = xcalloc(1, sizeof *node);
    const struct machine *machine = facts->machine;
    node->id = facts->id;
    node->facts = *facts;
    *facts = (struct node_facts){0};
    if (!node->facts.group)
        node->facts.group = xstrdup(HOME_GROUP);
    node->catalog = catalog;
    node->build = machine_build(machine);
    node->offered.of[RESOURCE_CORES] = machine_core_count(machine);
    node->offered.of[RESOURCE_GPUS] = (int64_t)machine_gpus(machine)->count;
    node->offered.of[RESOURCE_MEMORY] = machine_memory_bytes(machine);
    node->free = node->offered;
    for (int i = 0; i < NUMBERED_RESOURCES; i++) {
        if (node->offered.of[i] > 0)
            idset_add_range(&node->offered_members[i], 0, node->offered.of[i] - 1);
        idset_copy(&node->free_members[i], &node->offered_members[i]);
    }
    return node;
}

/* Of the cores that no grant has, only the offered ones are free. */
static void sort_cores(struct node *node)
{
    struct idset *free_cores = &node->free_members[RESOURCE_CORES];
    idset_unite(free_cores, &node->unoffered_cores);
    idset_copy(&node->unoffered_cores, free_cores);
    idset_subtract(&node->unoffered_cores, &node->offered_members[RESOURCE_CORES]);
    idset_subtract(free_cores, &node->unoffered_cores);
}

static int64_t cores_withheld(const struct node *node)
{
    return machine_core_count(node->facts.machine) - node->offered.of[RESOURCE_CORES];
}

void node_offer(struct node *node, int64_t cores, int64_t memory_bytes)
{
    amounts_add(&node->free, &node->offered, -1);
    node->offered.of[RESOURCE_CORES] = cores;
    node->offered.of[RESOURCE_MEMORY] = memory_bytes;
    amounts_add(&node->free, &node->offered, 1);
    node->build = machine_build(node->facts.machine) + (uint64_t)cores_withheld(node);
    idset_clear(&node->offered_members[RESOURCE_CORES]);
    if (cores > 0)
        idset_add_range(&node->offered_members[RESOURCE_CORES], 0, cores - 1);
    sort_cores(node);
    catalog_file(node);
}

void members_clear(struct idset members[RESOURCE_COUNT])
{
    for (int i = 0; i < RESOURCE_COUNT; i++)
        idset_clear(&members[i]);
}

void node_destroy(struct node *node)
{
    node->state = NODE_LOST;
    catalog_file(node);
    members_clear(node->free_members);
    members_clear(node->offered_members);
    idset_clear(&node->unoffered_cores);
    node_facts_clear(&node->facts);
    free(node);
}

struct amounts node_amounts(const struct node *node, enum view view)
{
    struct amounts amounts = view == VIEW_FREE || view == VIEW_CLEARING ? node->free : node->offered;
    if (view == VIEW_CLEARING)
        amounts_add(&amounts, &node->overtaken, 1);
    else if (view == VIEW_LASTING)
        amounts_add(&amounts, &node->serving, -1);
    return amounts;
}

struct quantity resource_format(enum resource resource, int64_t amount)
{
    struct quantity result;
    if (resource == RESOURCE_MEMORY)
        snprintf(result.text, sizeof result.text, "%.20s of memory", size_format(amount).text);
    else
        snprintf(result.text, sizeof result.text, "%" PRId64 " %s%s", amount,
                 resource == RESOURCE_CORES ? "core" : "GPU", amount == 1 ? "" : "s");
    return result;
}

bool amounts_cover(const struct amounts *have, const struct amounts *wanted)
{
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (wanted->of[i] > have->of[i])
            return false;
    return true;
}

void amounts_raise(struct amounts *amounts, const struct amounts *other)
{
    for (int i = 0; i < RESOURCE_COUNT; i++)
        amounts->of[i] = MAX(amounts->of[i], other->of[i]);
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
static void pick_members(const struct idset *from, int64_t count, struct idset *taken)
{
    int64_t first = find_run(from, count, count);
    if (first == IDSET_NONE)
        first = find_run(from, count, 1);
    for (int64_t id = first == IDSET_NONE ? IDSET_NONE : first - 1; count > 0; count--) {
        id = idset_next(from, id);
        idset_add(taken, id);
    }
}

struct amounts grant_footprint(const struct grant *grant)
{
    struct amounts footprint = grant->amounts;
    footprint.of[RESOURCE_MEMORY] += grant->excess_bytes;
    return footprint;
}

static void book_excess(const struct grant *grant, int64_t bytes)
{
    struct node *node = grant->node;
    node->free.of[RESOURCE_MEMORY] -= bytes;
    node->overtaken.of[RESOURCE_MEMORY] += grant->overtook ? bytes : 0;
    node->catalog->excess_bytes += bytes;
}

void grant_set_excess(struct grant *grant, int64_t bytes)
{
    book_excess(grant, bytes - grant->excess_bytes);
    grant->excess_bytes = bytes;
    catalog_file(grant->node);
}

static void book(const struct grant *grant, int times)
{
    struct node *node = grant->node;
    amounts_add(&node->free, &grant->amounts, -times);
    amounts_add(&node->overtaken, &grant->amounts, grant->overtook * times);
    amounts_add(&node->serving, &grant->amounts, grant->serves * times);
    book_excess(grant, grant->excess_bytes * times);
    catalog_file(node);
}

void grant_take(struct grant *grant)
{
    struct idset *free_members = grant->node->free_members;
    for (int i = 0; i < NUMBERED_RESOURCES; i++) {
        if (grant->amounts.of[i] > 0 && idset_is_empty(&grant->members[i]))
            pick_members(&free_members[i], grant->amounts.of[i], &grant->members[i]);
        idset_subtract(&free_members[i], &grant->members[i]);
    }
    if (cores_withheld(grant->node) > 0)
        idset_subtract(&grant->node->unoffered_cores, &grant->members[RESOURCE_CORES]);
    book(grant, 1);
}

void grant_release(struct grant *grant)
{
    for (int i = 0; i < NUMBERED_RESOURCES; i++)
        idset_unite(&grant->node->free_members[i], &grant->members[i]);
    if (cores_withheld(grant->node) > 0)
        sort_cores(grant->node);
    book(grant, -1);
}
