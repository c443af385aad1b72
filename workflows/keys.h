/* The keys of a workflow file. These tables alone say which exist, what they take and what they mean. */
#pragma once

#include "workflows/reader.h"

enum key_flag {
    KEY_REQUIRED = 1,
    KEY_ADDS = 2,          /* a step's value adds to that of `defaults`, where others replace it */
    KEY_GIVES_INDICES = 4, /* a step has at most one such key, and its own replaces any in `defaults` */
};

struct key {
    const char *name;
    unsigned kinds; /* of enum node_kind */
    unsigned flags; /* of enum key_flag */
    const char *help;
    const char *example;
    const char *elsewhere; /* what other tools call it, separated by spaces */
    /* For a step's key. The value is one of `kinds`. Keys are read in the table's order. */
    void (*read)(struct draft *draft, const struct entry *entry);
};

#define MOST_KEYS 48

struct key_table {
    const struct key *keys;
    size_t count;
};

enum top_key {
    TOP_NAME,
    TOP_PARAMS,
    TOP_DEFAULTS,
    TOP_STEPS
};

extern const struct key_table top_keys;
extern const struct key_table step_keys;

/* A map's entries, each in the place that its key has in a table. */
struct keyed {
    const struct entry *entries[MOST_KEYS]; /* NULL where absent or of the wrong kind */
    bool meant[MOST_KEYS];                  /* written, even if misspelt or of the wrong kind */
};

/* Fills a zeroed `keyed`, and reports unknown keys and values of the wrong kind. `step` may be NULL. */
void keys_match(const struct key_table *table, const struct node *map, const char *step, struct keyed *keyed,
                struct diagnostics *list);

/* The key with this name, or NULL. */
const struct key *keys_find(const struct key_table *table, const char *name);
