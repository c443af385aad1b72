#include "workflows/names.h"

#include "runtime/base/alloc.h"
#include "runtime/base/suggest.h"

#define uthash_malloc(size) must(malloc(size))
#include <uthash.h>

struct name {
    size_t position;
    UT_hash_handle hh;
};

void names_add(struct names *names, const char *name, size_t position)
{
    if (names->few_count < FEW_NAMES) {
        names->few[names->few_count].name = name;
        names->few[names->few_count++].position = position;
        return;
    }
    struct name *entry = xcalloc(1, sizeof *entry);
    entry->position = position;
    HASH_ADD_KEYPTR(hh, names->head, name, strlen(name), entry);
}

bool names_find(const struct names *names, const char *name, size_t *position)
{
    for (size_t i = 0; i < names->few_count; i++) {
        if (strcmp(names->few[i].name, name) == 0) {
            if (position)
                *position = names->few[i].position;
            return true;
        }
    }
    struct name *entry;
    HASH_FIND_STR(names->head, name, entry);
    if (entry && position)
        *position = entry->position;
    return entry != NULL;
}

void names_clear(struct names *names)
{
    struct name *entry = names->head;
    names->few_count = 0;
    HASH_CLEAR(hh, names->head);
    while (entry) {
        struct name *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

void names_offer(const struct names *names, struct suggestion *suggestion, size_t *allowance)
{
    for (size_t i = 0; i<names->few_count && * allowance> 0; i++, --*allowance)
        suggestion_offer(suggestion, names->few[i].name);
    for (const struct name *entry = names->head; entry && *allowance > 0; entry = entry->hh.next) {
        suggestion_offer(suggestion, entry->hh.key);
        --*allowance;
    }
}
