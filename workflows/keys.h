/* The keys of workflow and settings files. These tables alone say which exist, what they take and what they
 * mean. */
#pragma once

#include "workflows/reader.h"

enum key_flag {
    /* A step has at most one key with each of these two, and its own replaces any in `defaults`. */
    KEY_GIVES_COMMAND = 1,
    KEY_GIVES_INDICES = 2,
    KEY_ALTERNATIVES = KEY_GIVES_COMMAND | KEY_GIVES_INDICES,
    KEY_PLACES = 4,     /* has no meaning beside `batch` */
    KEY_OF_SERVICE = 8, /* has meaning only in a service */
    KEY_FIXED = 16,     /* a setting that cannot change in a live instance */
    KEY_REPLACES = 32,  /* a map that has it replaces an earlier layer's whole */
};

struct key {
    const char *name;
    unsigned kinds; /* of enum yaml_node_kind */
    unsigned flags; /* of enum key_flag */
    const char *help;
    const char *example;
    const char *elsewhere; /* what other tools call it, separated by spaces */
    /* For a step's key. The value is one of `kinds`. Keys are read in the table's order. */
    key_reader *read;
    /* For the man pages, which are not built without it: what holds if the key is absent. */
    const char *otherwise;
    const char *choices; /* its usual values, separated by spaces, if they are a fixed set; else NULL */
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

enum settings_key {
    SETTINGS_DEFAULTS,
    SETTINGS_LICENSES,
    SETTINGS_AUTH,
    SETTINGS_MUNGE_SOCKET,
    SETTINGS_NODE_TIMEOUT,
    SETTINGS_CONTROLLER_TIMEOUT,
    SETTINGS_FAN_OUT,
    SETTINGS_BURSTS,
    SETTINGS_ACCOUNTING
};

enum accounting_key {
    ACCOUNTING_GATHERER,
    ACCOUNTING_INTERVAL
};

/* The step's keys that others depend on. */
enum step_key {
    STEP_RUN,
    STEP_BATCH,
    STEP_ENV,
    STEP_SERVICE,
    STEP_START,
    STEP_INDICES
};

extern const struct key_table settings_keys;
extern const struct key_table accounting_keys;
extern const struct key_table top_keys;
extern const struct key_table step_keys;

/* A map's entries, each in the place that its key has in a table. */
struct keyed {
    const struct entry *entries[MOST_KEYS]; /* NULL where absent or of the wrong kind */
    bool meant[MOST_KEYS];                  /* written, even if misspelt or of the wrong kind */
    unsigned flags;                         /* of all the keys that are meant */
};

/* Fills a zeroed `keyed`, and reports unknown keys and values of the wrong kind. `step` may be NULL. */
void keys_match(const struct key_table *table, const struct yaml_node *map, const char *step,
                struct keyed *keyed, struct diagnostics *list);

/* The key with this name, or NULL. */
const struct key *keys_find(const struct key_table *table, const char *name);

/* The same, but reports a name that is unknown, as an error in the command line. */
const struct key *keys_require(const struct key_table *table, const char *name, struct diagnostics *list);
