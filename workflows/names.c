#include "workflows/names.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/alloc.h"
#include "runtime/base/hash.h"
#include "runtime/base/suggest.h"

#define FEW_NAMES 8

struct name {
    const char *text;
    size_t position;
};

struct slot {
    uint32_t hash;
    uint32_t entry; /* 1 + its position among the entries, or 0 in an empty slot */
};

static uint32_t hash_of(const char *name)
{
    uint64_t hash = hash_bytes(HASH_START, name, strlen(name));
    return (uint32_t)(hash ^ hash >> 32);
}

static void fill_slot(struct names *names, size_t entry)
{
    uint32_t hash = hash_of(names->entries[entry].text);
    size_t at = hash & (names->slot_count - 1);
    while (names->slots[at].entry)
        at = (at + 1) & (names->slot_count - 1);
    names->slots[at] = (struct slot){hash, (uint32_t)entry + 1};
}

void names_add(struct names *names, const char *name, size_t position)
{
    *ARRAY_PUSH(names->entries, names->count) = (struct name){name, position};
    if (names->count <= FEW_NAMES)
        return;
    size_t first = names->count - 1;
    if (2 * names->count > names->slot_count) {
        free(names->slots);
        names->slot_count = names->slot_count ? 4 * names->slot_count : 4 * FEW_NAMES;
        names->slots = xcalloc(names->slot_count, sizeof *names->slots);
        first = 0;
    }
    for (size_t entry = first; entry < names->count; entry++)
        fill_slot(names, entry);
}

static const struct name *look_up(const struct names *names, const char *name)
{
    if (!names->slots) {
        for (size_t i = 0; i < names->count; i++)
            if (strcmp(names->entries[i].text, name) == 0)
                return &names->entries[i];
        return NULL;
    }
    uint32_t hash = hash_of(name);
    size_t mask = names->slot_count - 1;
    for (size_t at = hash & mask; names->slots[at].entry; at = (at + 1) & mask) {
        const struct name *entry = &names->entries[names->slots[at].entry - 1];
        if (names->slots[at].hash == hash && strcmp(entry->text, name) == 0)
            return entry;
    }
    return NULL;
}

bool names_find(const struct names *names, const char *name, size_t *position)
{
    const struct name *entry = look_up(names, name);
    if (entry && position)
        *position = entry->position;
    return entry;
}

void names_clear(struct names *names)
{
    free(names->entries);
    free(names->slots);
    *names = (struct names){0};
}

void names_offer(const struct names *names, struct suggestion *suggestion, size_t *allowance)
{
    for (size_t i = 0; *allowance > 0 && i < names->count; i++, --*allowance)
        suggestion_offer(suggestion, names->entries[i].text);
}
