/* What each node offers and what is promised to whom.
 * Invariant: no core or GPU is in two grants, and grants and free resources add up to the offer.
 * Free memory is negative while it is overdrawn, as free cores are while a node holds more than it has come
 * to offer. */
#pragma once

#include <uthash.h>

#include "runtime/base/idset.h"
#include "runtime/base/units.h"
#include "runtime/model/node_facts.h"
#include "runtime/model/sums.h"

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

/* The ways of counting what a node has. */
enum view {
    VIEW_FREE,     /* now, if it is reachable */
    VIEW_CLEARING, /* once the work that has overtaken other work has ended */
    VIEW_LASTING,  /* once all but services have ended */
    VIEW_OFFERED,
    VIEW_COUNT
};

struct node {
    int64_t id;
    struct node_facts facts;
    enum node_state state;
    bool is_reachable;
    bool is_detained; /* by the controller: it is not dismissed yet, unless it is lost */
    bool is_cleared;  /* it is lost, and what it ran is known to have ended */
    bool is_unwanted; /* it was drained while lost */
    bool is_retired;  /* it has left the model, and only parts still refer to it */
    int64_t serial;   /* tells it from the other nodes that have had its id */
    uint64_t build;   /* see machine_build(); it also tells how many of the cores are offered */

    struct amounts offered;
    struct amounts free;
    struct amounts overtaken;                     /* held by work that passed an older, blocked request */
    struct amounts serving;                       /* held by services */
    struct idset free_members[RESOURCE_COUNT];    /* by their numbers in the machine */
    struct idset offered_members[RESOURCE_COUNT]; /* the machine's first ones */
    struct idset unoffered_cores;                 /* the others, but for those that grants still have */
    bool is_overdrawn; /* it is up and has less than no memory free, so nothing starts on it */

    struct part *parts; /* those that have not ended, oldest first, through `next` */
    size_t references;  /* from parts, ended or not */

    struct catalog *catalog;
    struct filing {
        struct bin *bin;
        struct node *prev, *next;
    } filings[VIEW_COUNT];

    /* The scheduler's scratch space. Each mark is the number of the round or search for which it holds. */
    struct amounts held;
    uint64_t held_mark;
    uint64_t chosen_mark;
    struct sums sums[RESOURCE_COUNT];

    UT_hash_handle hh;
    struct node *prev, *next; /* among those to dismiss, or the retired */
};

struct grant {
    struct node *node;
    struct amounts amounts;
    struct idset members[RESOURCE_COUNT];
    int64_t excess_bytes; /* the memory that its tasks use beyond what they reserve, which is booked too */
    bool overtook;
    bool serves; /* it is a service's */
};

/* Takes the contents of `facts`. */
struct node *node_create(struct node_facts *facts, struct catalog *catalog);
void node_destroy(struct node *node);

/* Changes the offer, to no more cores than the machine has. Grants stay as they are. */
void node_offer(struct node *node, int64_t cores, int64_t memory_bytes);

struct amounts node_amounts(const struct node *node, enum view view);

/* "4 cores", "2G of memory". */
struct quantity resource_format(enum resource resource, int64_t amount);

bool amounts_cover(const struct amounts *have, const struct amounts *wanted);
/* Raises each amount to at least the other's. */
void amounts_raise(struct amounts *amounts, const struct amounts *other);
/* Adds `other`, `times` times. */
void amounts_add(struct amounts *amounts, const struct amounts *other, int times);

/* Books the amounts and members of a grant, which no other may have. It picks members if it has none. */
void grant_take(struct grant *grant);
/* The grant still says what it had, until its members are cleared. */
void grant_release(struct grant *grant);
/* For one that has been taken. */
void grant_set_excess(struct grant *grant, int64_t bytes);
/* Its amounts, with its excess. */
struct amounts grant_footprint(const struct grant *grant);

void members_clear(struct idset members[RESOURCE_COUNT]);
