/* News is a row of keys and values, each ended by a NUL. */
#include "runtime/wireup/pmi_store.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "runtime/base/units.h"

/* Room for a few full values from each of 100,000 ranks. */
#define STORE_LIMIT ((size_t)512 << 20)

struct pmi_entry {
    char *key;
    char *value;
    UT_hash_handle hh;
};

static struct pmi_entry *find(const struct pmi_store *store, const char *key)
{
    struct pmi_entry *entry;
    HASH_FIND_STR(store->entries, key, entry);
    return entry;
}

static int set(struct pmi_store *store, const char *key, const char *value, struct error *error)
{
    if (store->bytes + store->news.length > STORE_LIMIT)
        return error_set(error, "the world's keys and values exceed %s", size_format(STORE_LIMIT).text);
    struct pmi_entry *entry = find(store, key);
    if (entry) {
        store->bytes -= strlen(entry->value);
        free(entry->value);
    } else {
        entry = xcalloc(1, sizeof *entry);
        entry->key = xstrdup(key);
        HASH_ADD_KEYPTR(hh, store->entries, entry->key, strlen(key), entry);
        store->bytes += sizeof *entry + strlen(key);
    }
    entry->value = xstrdup(value);
    store->bytes += strlen(value);
    return 0;
}

void pmi_store_clear(struct pmi_store *store)
{
    struct pmi_entry *entry = store->entries;
    HASH_CLEAR(hh, store->entries);
    while (entry) {
        struct pmi_entry *next = entry->hh.next;
        free(entry->key);
        free(entry->value);
        free(entry);
        entry = next;
    }
    buffer_clear(&store->news);
    store->bytes = 0;
}

const char *pmi_store_get(const struct pmi_store *store, const char *key)
{
    const struct pmi_entry *entry = find(store, key);
    return entry ? entry->value : NULL;
}

int pmi_store_put(struct pmi_store *store, const char *key, const char *value, struct error *error)
{
    if (set(store, key, value, error) < 0)
        return -1;
    buffer_append(&store->news, key, strlen(key) + 1);
    buffer_append(&store->news, value, strlen(value) + 1);
    return 0;
}

struct buffer pmi_store_take_news(struct pmi_store *store)
{
    struct buffer news = store->news;
    store->news = (struct buffer){0};
    return news;
}

/* Returns the string at `*offset` and moves past it, or NULL if none within `limit` is there. */
static const char *next_text(const char *data, size_t length, size_t *offset, size_t limit)
{
    const char *text = data + *offset;
    size_t size = strnlen(text, length - *offset);
    if (size == length - *offset || size > limit || memchr(text, '\n', size))
        return NULL;
    *offset += size + 1;
    return text;
}

int pmi_store_merge(struct pmi_store *store, const char *data, size_t length, struct error *error)
{
    for (size_t offset = 0; offset < length;) {
        const char *key = next_text(data, length, &offset, PMI_KEY_LIMIT);
        const char *value = key ? next_text(data, length, &offset, PMI_VALUE_LIMIT) : NULL;
        if (!value)
            return error_set(error, "another node's data is not PMI-1: do all ranks use the same MPI?");
        if (set(store, key, value, error) < 0)
            return -1;
    }
    return 0;
}
