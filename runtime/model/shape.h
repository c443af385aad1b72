/* Inside the model: how an index's tasks divide among nodes, and whether enough nodes have the amounts. */
#pragma once

#include "runtime/model/model.h"

/* So many nodes with `large` tasks each, and then so many with `small`. With no `large`, any division will
 * do.
 */
struct shape {
    int large;
    int large_count;
    int small;
    int small_count;
};

/* A run of one view's bins, within which a world may lie. */
struct region {
    const struct bin *first;
    const struct bin *end;
    bool spans; /* it is all of them, and has several groups */
};

/* What a region has for a step. */
struct census {
    int64_t nodes;
    int64_t large_nodes; /* with room for a large share */
    int64_t small_nodes; /* with room for either */
    int64_t room;        /* in tasks, on all of them together */
    struct amounts most; /* of each resource on one node */
};

struct shape shape_of(const struct step *step);

/* Steps from a zeroed region through those that the step may use: each group, and then perhaps all together.
 */
bool region_next(const struct step *step, enum view view, struct region *region);

/* Whether the bin's nodes would end before the step's timeout did, if it started now. */
bool shape_outlasts(const struct step *step, const struct bin *bin);
/* For how many of the step's tasks each node of the bin has room and time. */
int shape_room(const struct step *step, const struct bin *bin);

/* Counts in `nodes` more, each with room for `room` tasks. */
void census_add(struct census *census, struct shape shape, int room, int64_t nodes);
struct census shape_census(const struct step *step, struct shape shape, struct region region);
bool census_allows(const struct step *step, struct shape shape, const struct census *census);
/* Whether the amounts suffice in some region. Placement may still rule it out. */
bool shape_may_fit(const struct step *step, enum view view);
