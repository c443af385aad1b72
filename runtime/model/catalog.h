/* Inside the model: the nodes that are up, sorted into bins of those that have the same. A search visits bins
 * and not nodes, so its cost follows the variety of the nodes and not their number. */
#pragma once

#include "runtime/model/ledger.h"

struct bin {
    struct amounts amounts;
    uint64_t build;
    int64_t ends_ms;    /* of its nodes, rounded down to a second; INT64_MAX for never */
    bool is_idle;       /* so whatever suits one of its nodes suits all */
    struct node *nodes; /* of one group; never empty */
    int64_t count;
    struct bin *prev, *next;
};

/* Each view's bins come group by group, with the home group first. Within a group busy nodes come before idle
 * ones and then the fullest first, so that taking the first that fits packs the work. */
struct catalog {
    struct bin *bins[VIEW_COUNT];
    int64_t overdrawn;    /* nodes */
    int64_t excess_bytes; /* of all grants */
};

/* Every change to a node's amounts, state or reachability calls for this. */
void catalog_file(struct node *node);

/* How many nodes are up. Adds what they offer to `offered`, unless that is NULL. */
int64_t catalog_count(const struct catalog *catalog, struct amounts *offered);

/* Whether some node that is up has an end. */
bool catalog_has_ends(const struct catalog *catalog);

const char *bin_group(const struct bin *bin);
/* The first bin of the next group, or NULL. */
const struct bin *bin_after_group(const struct bin *bin);
