/* One value of a YAML document. Scalars stay text: the key that holds one decides its type. */
#pragma once

#include "workflows/diagnostics.h"

/* Bits, so that several can name what a key accepts. */
enum yaml_node_kind {
    NODE_BROKEN = 0, /* stands for a value whose error has been reported */
    NODE_EMPTY = 1,  /* nothing was written, which differs from "" */
    NODE_TEXT = 2,
    NODE_LIST = 4,
    NODE_MAP = 8,
};

struct entry {
    const struct yaml_node *key; /* text, and unique in its map; NULL in a list */
    const struct yaml_node *value;
};

/* An alias is the anchored node itself, so a node may have several parents. */
struct yaml_node {
    struct entry *entries;
    size_t count;
    size_t weight; /* see bounds.h */
    struct position at;
    enum yaml_node_kind kind;
    bool merges; /* an unquoted "<<" */
    char text[]; /* "" unless it is text */
};

/* A map's entry, or NULL. Takes linear time. */
const struct entry *yaml_node_find(const struct yaml_node *map, const char *key);

/* Finishes a map: reports and drops bad and repeated keys, and puts in place of "<<" those entries of the
 * maps it names that the map lacks. Of several merged maps, the first wins.
 * The entries must have grown by ARRAY_PUSH. */
void yaml_node_settle_map(struct yaml_node *map, struct diagnostics *list);

/* Whether an entry's value is one of `kinds`. If not, says so, with `example` as the fix. */
bool entry_expect(const struct entry *entry, unsigned kinds, const char *example, struct diagnostics *list);
/* The same for an item of a list, which must be text. */
bool item_expect_text(const struct yaml_node *item, struct diagnostics *list);
