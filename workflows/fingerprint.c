#include "workflows/fingerprint.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define FNV_START UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* No key takes values that nest deeper. Through aliases, a refused value may nest without bound. */
#define DEEPEST 3
#define FEW_ENTRIES 8

static uint64_t add_byte(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * FNV_PRIME;
}

static uint64_t add_text(uint64_t hash, const char *text)
{
    hash = add_byte(hash, '"');
    do
        hash = add_byte(hash, *text);
    while (*text++);
    return hash;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct entry *)left)->key->text, ((const struct entry *)right)->key->text);
}

static uint64_t add_node(uint64_t hash, const struct yaml_node *node, bool sorted, int depth)
{
    if (node->kind != NODE_LIST && node->kind != NODE_MAP)
        return add_text(hash, node->text);
    struct entry few[FEW_ENTRIES];
    struct entry *copy = NULL;
    if (node->kind == NODE_MAP && sorted && node->count > 1) {
        copy = node->count <= FEW_ENTRIES ? few : xcalloc(node->count, sizeof *copy);
        memcpy(copy, node->entries, node->count * sizeof *copy);
        qsort(copy, node->count, sizeof *copy, by_key);
    }
    hash = add_byte(hash, node->kind == NODE_MAP ? '{' : '[');
    for (size_t i = 0; i < node->count && depth < DEEPEST; i++) {
        const struct entry *entry = copy ? &copy[i] : &node->entries[i];
        if (entry->key)
            hash = add_text(hash, entry->key->text);
        bool is_matrix = depth == 0 && entry->key && strcmp(entry->key->text, "matrix") == 0;
        hash = add_node(hash, entry->value, !is_matrix, depth + 1);
    }
    if (copy != few)
        free(copy);
    return add_byte(hash, node->kind == NODE_MAP ? '}' : ']');
}

/* Appends the entries of `map` whose names are not in `seen`. */
static void merge(struct yaml_node *merged, const struct yaml_node *map, struct names *seen)
{
    for (size_t i = 0; i < map->count; i++) {
        if (names_find(seen, map->entries[i].key->text, NULL))
            continue;
        names_add(seen, map->entries[i].key->text, 0);
        *ARRAY_PUSH(merged->entries, merged->count) = map->entries[i];
    }
}

char *fingerprint_step(const struct keyed *keys, const struct entry *default_env)
{
    struct entry entries[MOST_KEYS];
    struct yaml_node step = {.kind = NODE_MAP, .entries = entries};
    struct yaml_node env = {.kind = NODE_MAP};
    for (size_t i = 0; i < step_keys.count; i++)
        if (keys->entries[i] && i != STEP_ENV)
            entries[step.count++] = *keys->entries[i];
    if (keys->entries[STEP_ENV]) {
        struct names seen = {0};
        merge(&env, keys->entries[STEP_ENV]->value, &seen);
        if (default_env)
            merge(&env, default_env->value, &seen);
        names_clear(&seen);
        entries[step.count++] = (struct entry){keys->entries[STEP_ENV]->key, &env};
    }
    uint64_t hash = add_node(FNV_START, &step, true, 0);
    free(env.entries);
    char text[17] = "";
    for (int i = 15; i >= 0; i--, hash >>= 4)
        text[i] = "0123456789abcdef"[hash & 15];
    return xstrdup(text);
}
