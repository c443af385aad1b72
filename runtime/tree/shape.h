/* The root's picture of who hangs from whom, and its choice of parents. No I/O, and no clock of its own.
 * A node that has been offered a parent counts as that one's child until it says otherwise.
 * Each call takes time in proportion to the fan-out and the depth. */
#pragma once

#include "runtime/tree/packet.h"

struct place;

struct shape_handler {
    void (*offer)(void *owner, int64_t parent, const struct strings *addresses);
    /* Whether it has been heard lately enough to be given children. */
    bool (*is_awake)(const void *owner);
};

/* Start from the first two fields. */
struct tree_shape {
    const struct shape_handler *handler;
    const struct timing *timing;
    struct place *places;
    struct pool *pools;
    size_t top_count; /* the root's enlisted children */
    size_t home_top_count;
    int64_t searches;
};

/* Nodes of different `standing` know nothing of each other. Returns NULL if the node has no owner. */
void *shape_owner(const struct tree_shape *shape, const void *standing, int64_t node);
/* For a node with no owner. Takes the attachment's addresses. */
struct place *shape_enter(struct tree_shape *shape, const void *standing, struct attachment *attachment,
                          void *owner);
void shape_leave(struct tree_shape *shape, struct place *place);
/* Every place must have left. */
void shape_clear(struct tree_shape *shape);

/* These may make offers. */
void shape_enlist(struct tree_shape *shape, struct place *place, const char *group, int64_t now);
void shape_attached(struct tree_shape *shape, struct place *place, int64_t parent, int64_t now);
void shape_declined(struct tree_shape *shape, struct place *place, int64_t parent, int64_t now);
/* Call now and then for each node: what was not possible before may be now. */
void shape_review(struct tree_shape *shape, struct place *place, int64_t now);

void shape_detached(struct tree_shape *shape, struct place *place);

/* The owner of the node that it last said it hangs from, or NULL. */
void *shape_parent(const struct tree_shape *shape, const struct place *place);
