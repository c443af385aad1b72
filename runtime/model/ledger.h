/* What each node offers and what is promised to whom.
 * Invariant: no core or GPU is in two grants, and grants and free resources add up to the offer. */
#pragma once

#include "runtime/base/idset.h"
#include "runtime/base/units.h"
#include "runtime/topology/machine.h"

enum resource {
    RESOURCE_CORES,
    RESOURCE_GPUS,
    RESOURCE_MEMORY, /* in bytes */
    RESOURCE_COUNT
};

/* Those before this have numbered members. */
#define NUMBERED_RESOURCES RESOURCE_MEMORY

struct amounts {
    int64_t of[RESOURCE_COUNT];
};

struct node {
    int64_t id;
    char *host;
    const struct machine *machine;
    struct amounts offered;
    struct amounts free;
    struct amounts overtaken;                  /* held by work that passed an older, blocked request */
    struct idset free_members[RESOURCE_COUNT]; /* by their numbers in the machine */
    struct node *prev, *next;
};

struct grant {
    struct node *node;
    struct amounts amounts;
    struct idset members[RESOURCE_COUNT];
    bool overtook;
};

/* `machine` must outlive the node. */
struct node *node_create(int64_t id, const char *host, const struct machine *machine);
void node_destroy(struct node *node);

/* "4 cores", "2G of memory". */
struct quantity resource_format(enum resource resource, int64_t amount);

bool amounts_cover(const struct amounts *have, const struct amounts *wanted);
/* Adds `other`, `times` times. */
void amounts_add(struct amounts *amounts, const struct amounts *other, int times);

/* `wanted` must be free. */
void grant_take(struct grant *grant, struct node *node, const struct amounts *wanted, bool overtook);
void grant_release(struct grant *grant);

/* To change which members a grant has: return them, put as many free ones in `members`, and claim those. */
void grant_return_members(struct grant *grant);
void grant_claim_members(struct grant *grant);
void members_clear(struct idset members[RESOURCE_COUNT]);
