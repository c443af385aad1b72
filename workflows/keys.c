#include "workflows/keys.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"

static const struct key top_rows[] = {
    [TOP_NAME] = {"name", NODE_TEXT, 0, "The job's name.", "sweep", "job-name title", NULL,
                  "the file's name, without .yaml or .yml"},
    [TOP_PARAMS] = {"params", NODE_MAP | NODE_EMPTY, 0, "Variables for every step, which --set overrides.",
                    "{mesh: 128}", "parameters inputs vars variables config", NULL, "none"},
    [TOP_DEFAULTS] = {"defaults", NODE_MAP | NODE_EMPTY, 0, "Any step key, for every step.", "{timeout: 2h}",
                      "common global", NULL, "none"},
    [TOP_STEPS] = {"steps", NODE_MAP, 0, "The steps, by name.", "{hello: {run: echo hello}}",
                   "jobs rules stages tasks workflow", NULL, "none; it is required"},
};

const struct key_table top_keys = {top_rows, COUNT_OF(top_rows)};

static const struct key settings_rows[] = {
    [SETTINGS_DEFAULTS] = {"defaults", NODE_MAP | NODE_EMPTY, 0,
                           "Any step key, for every step of every workflow.", "{on-failure: kill-step}",
                           "common global", NULL, "none"},
    [SETTINGS_LICENSES] = {"licenses", NODE_MAP | NODE_EMPTY, 0, "How many licences each pool has.",
                           "{matlab: 4}", "pools resources", NULL, "no pools"},
    [SETTINGS_AUTH] = {"auth", NODE_TEXT, KEY_FIXED, "How nodes and commands prove who they are.", "munge",
                       "authentication auth-type", NULL, "any", "any munge key"},
    [SETTINGS_MUNGE_SOCKET] = {"munge-socket", NODE_TEXT, KEY_FIXED, "Where munged listens.",
                               "/run/munge/munge.socket.2", "auth-info", NULL, "MUNGE's own"},
    [SETTINGS_NODE_TIMEOUT] = {"node-timeout", NODE_TEXT, 0, "The silence after which a node is lost.", "30s",
                               "slurmd-timeout heartbeat-timeout", NULL, "30s"},
    [SETTINGS_CONTROLLER_TIMEOUT] = {"controller-timeout", NODE_TEXT, 0,
                                     "How long tasks outlive an absent controller.", "10m",
                                     "slurmctld-timeout", NULL, "10m"},
    [SETTINGS_FAN_OUT] = {"fan-out", NODE_TEXT, 0, "The most children of a node in the tree.", "32",
                          "tree-width radix", NULL, "32"},
    [SETTINGS_BURSTS] = {"bursts", NODE_MAP | NODE_EMPTY, 0, "Sources of more nodes, by name.",
                         "{cloud: {provider: slurm, nodes: 10}}", "providers burst", NULL, "none"},
    [SETTINGS_ACCOUNTING] = {"accounting", NODE_MAP | NODE_EMPTY, 0, "How usage is measured.",
                             "{gatherer: proc, interval: 5s}", "usage", NULL, "those of its keys"},
};

const struct key_table settings_keys = {settings_rows, COUNT_OF(settings_rows)};

static const struct key accounting_rows[] = {
    [ACCOUNTING_GATHERER] = {"gatherer", NODE_TEXT, 0, "What measures usage.", "proc", "type method", NULL,
                             "auto", "auto rusage proc cgroup"},
    [ACCOUNTING_INTERVAL] = {"interval", NODE_TEXT, 0, "The time between samples.", "5s", "frequency period",
                             NULL, "1s"},
};

const struct key_table accounting_keys = {accounting_rows, COUNT_OF(accounting_rows)};

const struct key *keys_find(const struct key_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (*table->keys[i].name == *name && strcmp(table->keys[i].name, name) == 0)
            return &table->keys[i];
    return NULL;
}

/* Whether another tool has `name`, or the same with "_" for "-", for this key. */
static bool is_called(const struct key *key, const char *name)
{
    struct strings words = {0};
    struct suggestion suggestion = {.typed = name};
    strings_split(&words, key->elsewhere, " ");
    for (size_t i = 0; i < words.count; i++)
        suggestion_offer(&suggestion, words.items[i]);
    bool called = suggestion.best && suggestion.distance == 0;
    strings_clear(&words);
    return called;
}

static const struct key *guess_key(const struct key_table *table, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < table->count; i++) {
        if (is_called(&table->keys[i], name))
            return &table->keys[i];
        suggestion_offer(&suggestion, table->keys[i].name);
    }
    return suggestion.best ? keys_find(table, suggestion.best) : NULL;
}

static void advise_all_keys(const struct key_table *table, struct diagnostics *list)
{
    struct buffer names = {0};
    for (size_t i = 0; i < table->count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", table->keys[i].name);
    advise(list, "the keys here are %s", buffer_text(&names));
    buffer_clear(&names);
}

/* Gives the fix for an unknown key, and returns the key that was probably meant, or NULL.
 * `value` is NULL for a key in the command line. */
static const struct key *advise_unknown(const struct key_table *table, const char *name,
                                        const struct yaml_node *value, struct diagnostics *list)
{
    assert(table->keys);
    bool is_map = value && value->kind == NODE_MAP;
    const struct key *guess = guess_key(table, name);
    bool is_of_workflow = table == &top_keys || table == &step_keys;
    bool is_stray = (table == &top_keys || table == &settings_keys) && keys_find(&step_keys, name);
    if (is_of_workflow && is_map && yaml_node_find(value, "run") && !guess)
        advise(list, "if this is a step, indent it one level beneath \"steps\"");
    else if (is_stray && !value)
        advise(list, "did you mean \"defaults.%s\"?", name);
    else if (is_stray && !(guess && is_map))
        advise(list, "this is a step's key: put it in %s\"defaults\"",
               table == &top_keys ? "a step, or in " : "");
    else if (guess)
        advise_word(list, guess->name);
    else if (!is_printable(name))
        advise(list, "remove the invisible characters, and indent with plain spaces");
    else
        advise_all_keys(table, list);
    return guess;
}

const struct key *keys_require(const struct key_table *table, const char *name, struct diagnostics *list)
{
    const struct key *key = keys_find(table, name);
    if (!key) {
        diagnose(list, NOWHERE, "unknown key \"%s\"", name);
        advise_unknown(table, name, NULL, list);
    }
    return key;
}

/* Such keys are a place for anchors. */
static bool is_ignored(const struct key_table *table, const char *name)
{
    return table != &step_keys && (starts_with(name, "x-") || starts_with(name, "."));
}

void keys_match(const struct key_table *table, const struct yaml_node *map, const char *step,
                struct keyed *keyed, struct diagnostics *list)
{
    assert(table->keys && table->count <= MOST_KEYS);
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        const struct key *key = keys_find(table, entry->key->text);
        if (key && entry_expect(entry, key->kinds, key->example, list)) {
            keyed->entries[key - table->keys] = entry;
        } else if (!key && !is_ignored(table, entry->key->text)) {
            diagnose(list, entry->key->at, "unknown key \"%s\"", entry->key->text);
            blame_step(list, step);
            /* Guessing is slow, so for an error that is not shown, any key may have been meant. */
            if (list->newest)
                key = advise_unknown(table, entry->key->text, entry->value, list);
            else
                keyed->flags = UINT_MAX;
        }
        if (key) {
            keyed->meant[key - table->keys] = true;
            keyed->flags |= key->flags;
        }
    }
}
