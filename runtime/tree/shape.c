#include "runtime/tree/shape.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#define MOST_REFUSALS 16
#define REFUSALS_PER_SUBTREE 2
#define MOST_DEAD_ENDS 32
/* How far past the fan-out a list of siblings is searched. */
#define SPARE_SIBLINGS 64

/* Nodes that may hang from each other: of one group and standing, with one kind of proof and of address. */
struct pool {
    char *name;
    bool is_home;
    struct place *tops; /* the root's children */
    UT_hash_handle hh;
};

struct place_key {
    int64_t node;
    const void *standing;
};

struct refusal {
    int64_t node;
    int64_t top;
};

/* A place with no owner stands for a node that others hang from, and that has no session just now. */
struct place {
    struct place_key key;
    void *owner;
    struct attachment said;
    bool is_attached;
    struct pool *pool; /* once enlisted */

    bool is_hung;         /* among its parent's children, or with no parent among its pool's tops */
    struct place *parent; /* following these never leads in a circle */
    struct place *children;
    struct place *prev, *next;
    size_t child_count;
    size_t descendants;

    struct refusal offered; /* node is THE_ROOT while no offer is out */
    int64_t offered_ms;
    struct refusal refusals[MOST_REFUSALS];
    size_t refusal_count;
    int64_t dead_end_in; /* the number of a search */
    UT_hash_handle hh;
};

static struct place *find(const struct tree_shape *shape, const void *standing, int64_t node)
{
    struct place_key key;
    memset(&key, 0, sizeof key);
    key.node = node;
    key.standing = standing;
    struct place *place;
    HASH_FIND(hh, shape->places, &key, sizeof key, place);
    return place;
}

static struct place *obtain(struct tree_shape *shape, const void *standing, int64_t node)
{
    struct place *place = find(shape, standing, node);
    if (place)
        return place;
    place = xcalloc(1, sizeof *place);
    place->key.node = node;
    place->key.standing = standing;
    HASH_ADD(hh, shape->places, key, sizeof place->key, place);
    return place;
}

static void free_if_unused(struct tree_shape *shape, struct place *place)
{
    if (place->owner || place->children)
        return;
    HASH_DELETE(hh, shape->places, place);
    free(place);
}

static void hang(struct tree_shape *shape, struct place *place, struct place *parent)
{
    place->is_hung = true;
    place->parent = parent;
    if (!parent) {
        DL_APPEND(place->pool->tops, place);
        shape->top_count++;
        shape->home_top_count += place->pool->is_home;
        return;
    }
    DL_APPEND(parent->children, place);
    parent->child_count++;
    for (struct place *above = parent; above; above = above->parent)
        above->descendants += place->descendants + 1;
}

static void unhang(struct tree_shape *shape, struct place *place)
{
    if (!place->is_hung)
        return;
    struct place *parent = place->parent;
    place->is_hung = false;
    place->parent = NULL;
    if (!parent) {
        DL_DELETE(place->pool->tops, place);
        shape->top_count--;
        shape->home_top_count -= place->pool->is_home;
        return;
    }
    DL_DELETE(parent->children, place);
    parent->child_count--;
    for (struct place *above = parent; above; above = above->parent)
        above->descendants -= place->descendants + 1;
    free_if_unused(shape, parent);
}

static struct place *top_of(struct place *place)
{
    while (place->parent)
        place = place->parent;
    return place;
}

/* The highest node that it is known to be joined to: an offer may yet fail. */
static const struct place *proven_top_of(const struct place *place)
{
    while (place->parent && place->offered.node == THE_ROOT)
        place = place->parent;
    return place;
}

/* Hangs it where it says that it is, unless older news would make that a circle. */
static void settle(struct tree_shape *shape, struct place *place)
{
    place->offered.node = THE_ROOT;
    unhang(shape, place);
    if (!place->is_attached)
        return;
    if (place->said.parent != THE_ROOT) {
        struct place *parent = obtain(shape, place->key.standing, place->said.parent);
        if (top_of(parent) != place)
            hang(shape, place, parent);
    } else if (place->pool) {
        hang(shape, place, NULL);
    }
}

/* How often the mover could not reach that node, or with `as_top`, something in its subtree. */
static int refusals_of(const struct place *mover, const struct place *place, bool as_top)
{
    int count = 0;
    for (size_t i = 0; i < mover->refusal_count; i++)
        count += (as_top ? mover->refusals[i].top : mover->refusals[i].node) == place->key.node;
    return count;
}

static struct place *lightest(const struct tree_shape *shape, struct place *siblings,
                              const struct place *mover)
{
    struct place *best = NULL;
    int64_t allowed = (int64_t)shape->timing->fan_out + SPARE_SIBLINGS;
    for (struct place *each = siblings; each && allowed-- > 0; each = each->next) {
        if ((best && each->descendants >= best->descendants) || each == mover || each->pool != mover->pool ||
            each->dead_end_in == shape->searches || each->said.addresses.count == 0)
            continue;
        if (refusals_of(mover, each, true) < REFUSALS_PER_SUBTREE && shape->handler->is_awake(each->owner))
            best = each;
    }
    return best;
}

/* Going down by the smallest subtree each time fills the tree breadth first. */
static struct place *find_parent(struct tree_shape *shape, const struct place *mover)
{
    shape->searches++;
    struct place *at = NULL;
    for (int dead_ends = 0; dead_ends < MOST_DEAD_ENDS;) {
        struct place *below = lightest(shape, at ? at->children : mover->pool->tops, mover);
        if (below && below->child_count < (size_t)shape->timing->fan_out && !refusals_of(mover, below, false))
            return below;
        if (below) {
            at = below;
        } else if (at) {
            at->dead_end_in = shape->searches;
            at = at->parent;
            dead_ends++;
        } else {
            break;
        }
    }
    return NULL;
}

/* Other groups' heads push leaves of the home group down, but not whole subtrees. */
static bool is_one_too_many(const struct tree_shape *shape, const struct place *place)
{
    size_t fan_out = (size_t)shape->timing->fan_out;
    if (place->parent)
        return place->parent->child_count > fan_out;
    return !place->pool->is_home || shape->home_top_count > fan_out ||
           (shape->top_count > fan_out && !place->children);
}

static void consider(struct tree_shape *shape, struct place *place, int64_t now)
{
    if (!place->pool || !place->is_hung || place->said.is_fixed || place->offered.node != THE_ROOT ||
        place->refusal_count == MOST_REFUSALS || !is_one_too_many(shape, place))
        return;
    struct place *parent = find_parent(shape, place);
    if (!parent)
        return;
    unhang(shape, place);
    hang(shape, place, parent);
    place->offered = (struct refusal){parent->key.node, proven_top_of(parent)->key.node};
    place->offered_ms = now;
    shape->handler->offer(place->owner, parent->key.node, &parent->said.addresses);
}

void *shape_owner(const struct tree_shape *shape, const void *standing, int64_t node)
{
    const struct place *place = find(shape, standing, node);
    return place ? place->owner : NULL;
}

void *shape_parent(const struct tree_shape *shape, const struct place *place)
{
    return shape_owner(shape, place->key.standing, place->said.parent);
}

struct place *shape_enter(struct tree_shape *shape, const void *standing, struct attachment *attachment,
                          void *owner)
{
    struct place *place = obtain(shape, standing, attachment->node);
    place->owner = owner;
    place->said = *attachment;
    attachment->addresses = (struct strings){0};
    return place;
}

void shape_leave(struct tree_shape *shape, struct place *place)
{
    shape_detached(shape, place);
    strings_clear(&place->said.addresses);
    place->owner = NULL;
    place->pool = NULL;
    place->refusal_count = 0;
    free_if_unused(shape, place);
}

void shape_enlist(struct tree_shape *shape, struct place *place, const char *group, int64_t now)
{
    char *name =
        xasprintf("%p %d %d %s", place->key.standing, place->said.has_key, place->said.is_on_loopback, group);
    struct pool *pool;
    HASH_FIND_STR(shape->pools, name, pool);
    if (pool) {
        free(name);
    } else {
        pool = xcalloc(1, sizeof *pool);
        pool->name = name;
        pool->is_home = strcmp(group, HOME_GROUP) == 0;
        HASH_ADD_KEYPTR(hh, shape->pools, name, strlen(name), pool);
    }
    unhang(shape, place);
    place->pool = pool;
    settle(shape, place);
    consider(shape, place, now);
}

void shape_attached(struct tree_shape *shape, struct place *place, int64_t parent, int64_t now)
{
    if (place->is_attached && parent == place->said.parent)
        return; /* only an ancestor has moved */
    if (parent != THE_ROOT && parent == place->offered.node)
        place->refusal_count = 0;
    place->said.parent = parent;
    place->is_attached = true;
    settle(shape, place);
    consider(shape, place, now);
}

/* Where one node cannot reach another, the other may yet reach the one. */
void shape_declined(struct tree_shape *shape, struct place *place, int64_t parent, int64_t now)
{
    if (parent == THE_ROOT || parent != place->offered.node)
        return;
    struct refusal refusal = place->offered;
    place->refusals[place->refusal_count++] = refusal;
    settle(shape, place);
    consider(shape, place, now);
    struct place *top = find(shape, place->key.standing, refusal.top);
    if (top && top->pool && !top->pool->is_home)
        consider(shape, top, now);
}

void shape_review(struct tree_shape *shape, struct place *place, int64_t now)
{
    if (place->offered.node != THE_ROOT && now - place->offered_ms > 3 * timing_handshake_ms(shape->timing))
        shape_declined(shape, place, place->offered.node, now);
    if (!place->is_hung)
        settle(shape, place);
    consider(shape, place, now);
}

void shape_detached(struct tree_shape *shape, struct place *place)
{
    place->is_attached = false;
    settle(shape, place);
}

void shape_clear(struct tree_shape *shape)
{
    struct pool *pool = shape->pools;
    HASH_CLEAR(hh, shape->pools);
    while (pool) {
        struct pool *next = pool->hh.next;
        free(pool->name);
        free(pool);
        pool = next;
    }
}
