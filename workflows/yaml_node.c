#include "workflows/yaml_node.h"

#include <stdlib.h>
#include <string.h>

#include "workflows/names.h"
#include "workflows/syntax.h"

const struct entry *yaml_node_find(const struct yaml_node *map, const char *key)
{
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->entries[i].key->text, key) == 0)
            return &map->entries[i];
    return NULL;
}

static bool is_new_key(const struct yaml_node *map, const struct names *seen, const struct yaml_node *key,
                       struct diagnostics *list)
{
    size_t first;
    if (key->kind == NODE_BROKEN)
        return false;
    if (key->kind != NODE_TEXT) {
        diagnose(list, key->at, "a key must be text");
        advise(list, "if this is part of a value, " QUOTE_IT);
        return false;
    }
    if (!names_find(seen, key->text, &first))
        return true;
    diagnose(list, key->at, "\"%s\" is given twice, on lines %d and %d", key->text,
             map->entries[first].key->at.line, key->at.line);
    advise(list, "%s", key->merges ? "merge several maps with <<: [*a, *b]" : "remove or rename one of them");
    return false;
}

static void merge_one(struct yaml_node *map, struct names *seen, const struct yaml_node *other,
                      struct diagnostics *list)
{
    if (other->kind != NODE_MAP) {
        if (other->kind != NODE_BROKEN) {
            diagnose(list, other->at, "only maps can be merged");
            advise(list, "write <<: *name, where &name marks a map");
        }
        return;
    }
    for (size_t i = 0; i < other->count; i++) {
        if (names_find(seen, other->entries[i].key->text, NULL))
            continue;
        names_add(seen, other->entries[i].key->text, map->count);
        *ARRAY_PUSH(map->entries, map->count) = other->entries[i];
    }
}

static void apply_merge(struct yaml_node *map, struct names *seen, struct diagnostics *list)
{
    struct entry *written = map->entries;
    size_t count = map->count;
    map->entries = NULL;
    map->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct yaml_node *value = written[i].value;
        if (!written[i].key->merges)
            *ARRAY_PUSH(map->entries, map->count) = written[i];
        else if (value->kind != NODE_LIST)
            merge_one(map, seen, value, list);
        else
            for (size_t n = 0; n < value->count; n++)
                merge_one(map, seen, value->entries[n].value, list);
    }
    free(written);
}

void yaml_node_settle_map(struct yaml_node *map, struct diagnostics *list)
{
    struct names seen = {0};
    size_t kept = 0;
    bool merges = false;
    for (size_t i = 0; i < map->count; i++) {
        struct entry entry = map->entries[i];
        if (!is_new_key(map, &seen, entry.key, list))
            continue;
        merges |= entry.key->merges;
        names_add(&seen, entry.key->text, kept);
        map->entries[kept++] = entry;
    }
    map->count = kept;
    if (merges)
        apply_merge(map, &seen, list);
    names_clear(&seen);
}

static const char *kind_name(enum yaml_node_kind kind)
{
    return kind == NODE_TEXT ? "text" : kind == NODE_LIST ? "a list" : kind == NODE_MAP ? "a map" : "empty";
}

bool entry_expect(const struct entry *entry, unsigned kinds, const char *example, struct diagnostics *list)
{
    const struct yaml_node *value = entry->value;
    if (value->kind & kinds)
        return true;
    if (value->kind == NODE_BROKEN)
        return false;
    if (value->kind == NODE_EMPTY)
        diagnose(list, entry->key->at, "\"%s\" has no value", entry->key->text);
    else
        diagnose(list, value->at, "\"%s\" cannot be %s", entry->key->text, kind_name(value->kind));
    advise(list, "write it like %s: %s", entry->key->text, example);
    return false;
}

bool item_expect_text(const struct yaml_node *item, struct diagnostics *list)
{
    if (item->kind != NODE_TEXT && item->kind != NODE_BROKEN) {
        diagnose(list, item->at, "an item of this list cannot be %s", kind_name(item->kind));
        advise(list, "if it is meant as text, put it in quotes");
    }
    return item->kind == NODE_TEXT;
}
