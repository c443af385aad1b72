/* A world's PMI-1 keys and values, as one node knows them. A zeroed store is empty. */
#pragma once

#include "runtime/base/buffer.h"

#define PMI_KEY_LIMIT 64
#define PMI_VALUE_LIMIT 1024

/* Private. */
struct pmi_store {
    struct pmi_entry *entries;
    size_t bytes;
    struct buffer news;
};

void pmi_store_clear(struct pmi_store *store);

/* NULL if there is no such key. */
const char *pmi_store_get(const struct pmi_store *store, const char *key);

/* A local rank's put, which replaces any earlier value. Fails when the store is full. */
int pmi_store_put(struct pmi_store *store, const char *key, const char *value, struct error *error);

/* The puts since the last call, as this node's part of a fence, for the caller to clear. */
struct buffer pmi_store_take_news(struct pmi_store *store);

/* Takes in the news of any number of nodes, concatenated. */
int pmi_store_merge(struct pmi_store *store, const char *data, size_t length, struct error *error);
