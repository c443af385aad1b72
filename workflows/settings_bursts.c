#include "workflows/settings_bursts.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/hostlist.h"
#include "runtime/providers/host_names.h"
#include "workflows/values.h"

#define MOST_BURSTS 100
#define LONGEST_NAME 63
#define AUTO_IDLE_MS 300000
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum burst_key {
    B_PROVIDER,
    B_NODES,
    B_OFFSET,
    B_MAX_NODES,
    B_AUTO,
    B_IDLE,
    B_PROGRAM,
    B_ARGS,
    B_JOIN_ARGS,
    B_HOSTS,
    B_REMOTE_SHELL,
    B_IMAGE,
    B_NAMESPACE,
    B_SERVICE_ACCOUNT,
    B_RESOURCES,
    B_NODE_SELECTOR,
    B_VOLUMES,
    B_START,
    B_STOP,
    B_CHECK,
    B_COUNT
};

static const struct key rows[B_COUNT] = {
    [B_PROVIDER] = {"provider", NODE_TEXT, KEY_REPLACES, "What is asked for nodes.", "slurm", "type backend",
                    NULL, "none; it is required", "slurm flux ssh kubernetes command"},
    [B_NODES] = {"nodes", NODE_TEXT, 0, "How many nodes each request asks for.", "10", "count size", NULL,
                 "1"},
    [B_OFFSET] = {"offset", NODE_TEXT, 0, "The first node's id.", "10", "first-id", NULL, "the next free id"},
    [B_MAX_NODES] = {"max-nodes", NODE_TEXT, 0, "The most nodes at once.", "40", "max limit", NULL,
                     "nodes for automatic requests, and no limit for others"},
    [B_AUTO] = {"auto", NODE_TEXT, 0, "Whether waiting work asks for nodes.", "true", "automatic", NULL,
                "false", "true false"},
    [B_IDLE] = {"idle", NODE_TEXT, 0, "How long unused nodes are kept.", "5m", "idle-timeout suspend-time",
                NULL, "5m with auto, else for ever"},
    [B_PROGRAM] = {"program", NODE_TEXT, 0, "Where the nodes have muster.", "/opt/bin/muster", "muster", NULL,
                   "the controller's path; in a pod, found on PATH"},
    [B_ARGS] = {"args", NODE_LIST, 0, "Options for the provider's command.", "[--partition=gpu]", "options",
                NULL, "none"},
    [B_JOIN_ARGS] = {"join-args", NODE_LIST, 0, "Options for muster join.", "[--node-cores=4]", "", NULL,
                     "none"},
    [B_HOSTS] = {"hosts", NODE_TEXT | NODE_LIST, 0, "A host for each node.", "'n[1-4]'", "host nodelist",
                 NULL, "none; ssh requires it"},
    [B_REMOTE_SHELL] = {"remote-shell", NODE_TEXT | NODE_LIST, 0, "What reaches the hosts.", "ssh -p 2222",
                        "ssh rsh", NULL, "ssh"},
    [B_IMAGE] = {"image", NODE_TEXT, 0, "The pods' image.", "registry.example.org/muster:1", "container",
                 NULL, "none; kubernetes requires it"},
    [B_NAMESPACE] = {"namespace", NODE_TEXT, 0, "The pods' namespace.", "science", "", NULL, "kubectl's"},
    [B_SERVICE_ACCOUNT] = {"service-account", NODE_TEXT, 0, "The pods' service account.", "solver",
                           "serviceAccountName", NULL, "the namespace's, with no token"},
    [B_RESOURCES] = {"resources", NODE_MAP, 0, "What each pod gets.", "{cpu: 4, memory: 8Gi}",
                     "limits requests", NULL, "none"},
    [B_NODE_SELECTOR] = {"node-selector", NODE_MAP, 0, "The labels of the pods' machines.", "{pool: gpu}",
                         "nodeSelector", NULL, "none"},
    [B_VOLUMES] = {"volumes", NODE_MAP, 0, "Where each volume claim is mounted.", "{data: /data}", "mounts",
                   NULL, "none"},
    [B_START] = {"start", NODE_LIST, 0, "The command that asks for nodes.",
                 "[/opt/bin/grow, '${MUSTER_BURST}']", "submit", NULL, "none; command requires it"},
    [B_STOP] = {"stop", NODE_LIST, 0, "The command that gives them back.",
                "[/opt/bin/shrink, '${MUSTER_BURST}']", "cancel", NULL, "none; command requires it"},
    [B_CHECK] = {"check", NODE_LIST, 0, "The command that says whether a request lives.",
                 "[/opt/bin/alive, '${MUSTER_BURST}']", "status", NULL, "none"},
};

const struct key_table burst_keys = {rows, COUNT_OF(rows)};

#define BIT(key) (1u << (key))
#define COMMON (BIT(B_PROVIDER) | BIT(B_NODES) | BIT(B_OFFSET) | BIT(B_MAX_NODES) | BIT(B_AUTO) | BIT(B_IDLE))
#define SUBMITTED (BIT(B_PROGRAM) | BIT(B_ARGS) | BIT(B_JOIN_ARGS))

/* Each provider's keys, beside the common ones. */
static const struct {
    unsigned required, optional;
} keys_of[BURST_PROVIDER_COUNT] = {
    [BURST_SLURM] = {0, SUBMITTED},
    [BURST_FLUX] = {0, SUBMITTED},
    [BURST_SSH] = {BIT(B_HOSTS), BIT(B_REMOTE_SHELL)},
    [BURST_KUBERNETES] = {BIT(B_IMAGE), SUBMITTED | BIT(B_NAMESPACE) | BIT(B_SERVICE_ACCOUNT) |
                                            BIT(B_RESOURCES) | BIT(B_NODE_SELECTOR) | BIT(B_VOLUMES)},
    [BURST_COMMAND] = {BIT(B_START) | BIT(B_STOP), BIT(B_PROGRAM) | BIT(B_CHECK)},
};

bool burst_takes_key(enum burst_provider provider, const struct key *key)
{
    return (COMMON | keys_of[provider].required | keys_of[provider].optional) & BIT(key - rows);
}

struct burst_draft {
    const struct yaml_node *name;
    struct keyed keyed;
};

static bool check_name(const struct yaml_node *name, struct diagnostics *list)
{
    size_t length = strlen(name->text);
    if (strcmp(name->text, "home") == 0) {
        diagnose(list, name->at, "\"home\" is the group of the first nodes");
        advise(list, "give the burst another name");
    } else if (!length || length > LONGEST_NAME || name->text[strspn(name->text, NAME_LETTERS)] ||
               *name->text == '-') {
        diagnose(list, name->at, "\"%s\" cannot be a burst's name", name->text);
        advise(list, "use 1 to %d letters, digits, \"_\" and \"-\", and do not begin with \"-\"",
               LONGEST_NAME);
    } else {
        return true;
    }
    return false;
}

/* NULL after an error. */
static struct burst_draft *draft_named(struct burst_drafts *drafts, const struct yaml_node *name,
                                       struct diagnostics *list)
{
    for (size_t i = 0; i < drafts->count; i++)
        if (strcmp(drafts->items[i].name->text, name->text) == 0)
            return &drafts->items[i];
    if (drafts->count == MOST_BURSTS) {
        diagnose(list, name->at, "there are more than the limit of %d bursts", MOST_BURSTS);
        advise(list, "remove some: one burst can make many requests");
        return NULL;
    }
    struct burst_draft *draft = ARRAY_PUSH(drafts->items, drafts->count);
    draft->name = name;
    return draft;
}

void bursts_gather(struct burst_drafts *drafts, const struct yaml_node *map, struct diagnostics *list)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        if (!check_name(entry->key, list) ||
            !entry_expect(entry, NODE_MAP, "{provider: slurm, nodes: 10}", list))
            continue;
        struct burst_draft *draft = draft_named(drafts, entry->key, list);
        if (!draft)
            return;
        struct keyed keyed = {0};
        keys_match(&burst_keys, entry->value, NULL, &keyed, list);
        if (keyed.flags & KEY_REPLACES)
            *draft = (struct burst_draft){.name = entry->key};
        for (size_t key = 0; key < B_COUNT; key++) {
            if (keyed.meant[key]) {
                draft->keyed.entries[key] = keyed.entries[key];
                draft->keyed.meant[key] = true;
            }
        }
    }
}

static bool read_provider(struct burst_settings *burst, const struct burst_draft *draft,
                          struct diagnostics *list)
{
    const struct entry *entry = draft->keyed.entries[B_PROVIDER];
    for (burst->provider = 0; entry && burst->provider < BURST_PROVIDER_COUNT; burst->provider++)
        if (strcmp(entry->value->text, burst_provider_name(burst->provider)) == 0)
            return true;
    if (entry)
        diagnose(list, entry->value->at, "\"provider\" cannot be \"%s\"", entry->value->text);
    else if (!draft->keyed.meant[B_PROVIDER])
        diagnose(list, draft->name->at, "burst \"%s\" has no \"provider\"", draft->name->text);
    else
        return false;
    advise(list, "use provider: slurm, flux, ssh, kubernetes or command");
    return false;
}

static void check_keys(enum burst_provider provider, const struct burst_draft *draft,
                       struct diagnostics *list)
{
    unsigned own = keys_of[provider].required | keys_of[provider].optional;
    struct buffer names = {0};
    for (size_t key = 0; key < B_COUNT; key++)
        if (own & BIT(key))
            buffer_printf(&names, "%s%s", names.length ? ", " : "", rows[key].name);
    for (size_t key = 0; key < B_COUNT; key++) {
        const struct entry *entry = draft->keyed.entries[key];
        if (entry && !burst_takes_key(provider, &rows[key])) {
            diagnose(list, entry->key->at, "provider %s has no key \"%s\"", burst_provider_name(provider),
                     rows[key].name);
            advise(list, "its own keys are %s", buffer_text(&names));
        } else if (!draft->keyed.meant[key] && (keys_of[provider].required & BIT(key))) {
            diagnose(list, draft->name->at, "burst \"%s\" has no \"%s\"", draft->name->text, rows[key].name);
            advise(list, "add it, like %s: %s", rows[key].name, rows[key].example);
        }
    }
    buffer_clear(&names);
}

static void refuse_empty(const struct entry *entry, struct diagnostics *list)
{
    diagnose(list, entry->value->at, "\"%s\" is empty", entry->key->text);
    advise(list, "write it like %s: %s", entry->key->text, keys_find(&burst_keys, entry->key->text)->example);
}

/* These readers take NULL for a key that is absent. */
static char *read_text(const struct entry *entry, struct diagnostics *list)
{
    if (entry && !*entry->value->text)
        refuse_empty(entry, list);
    return entry ? xstrdup(entry->value->text) : NULL;
}

static void read_words(const struct entry *entry, struct strings *words, struct diagnostics *list)
{
    if (entry)
        strings_split(words, entry->value->text, " \t\n");
    for (size_t i = 0; entry && i < entry->value->count; i++)
        if (item_expect_text(entry->value->entries[i].value, list))
            strings_add(words, entry->value->entries[i].value->text);
}

static void read_argv(const struct entry *entry, struct strings *argv, struct diagnostics *list)
{
    read_words(entry, argv, list);
    if (entry && (argv->count ? !*argv->items[0] : entry->value->count == 0))
        refuse_empty(entry, list);
}

static void read_pairs(const struct entry *entry, struct strings *pairs, struct diagnostics *list)
{
    for (size_t i = 0; entry && i < entry->value->count; i++) {
        const struct entry *pair = &entry->value->entries[i];
        if (!*pair->key->text || strchr(pair->key->text, '=')) {
            diagnose(list, pair->key->at, "\"%s\" cannot be a name in \"%s\"", pair->key->text,
                     entry->key->text);
            advise(list, "write it like %s: %s", entry->key->text,
                   keys_find(&burst_keys, entry->key->text)->example);
        } else if (entry_expect(pair, NODE_TEXT, "VALUE", list)) {
            env_add(pairs, pair->key->text, pair->value->text);
        }
    }
}

static void read_hosts(const struct entry *entry, struct strings *hosts, struct diagnostics *list)
{
    struct strings words = {0};
    struct error error;
    int result = 0;
    read_argv(entry, &words, list);
    for (size_t i = 0; i < words.count && result == 0; i++) {
        result = hostlist_expand(words.items[i], hosts, &error);
        if (result == 0 && hosts->count > MOST_HOSTS)
            result = error_set(&error, "there are more than the limit of %d hosts", MOST_HOSTS);
    }
    for (size_t i = 0; i < hosts->count && result == 0; i++)
        result = host_login_check(hosts->items[i], &error);
    if (result < 0)
        diagnose_error(list, entry->value->at, &error);
    else if (words.count && *words.items[0] && !hosts->count)
        refuse_empty(entry, list);
    strings_clear(&words);
}

static void read_sizes(struct burst_settings *burst, const struct entry *const *entries,
                       struct diagnostics *list)
{
    burst->nodes = entries[B_NODES] ? (int)value_number(list, entries[B_NODES], 1, MOST_HOSTS) : 1;
    burst->offset = entries[B_OFFSET] ? value_number(list, entries[B_OFFSET], 0, INT64_MAX - MOST_HOSTS) : -1;
    if (entries[B_MAX_NODES])
        burst->max_nodes = (int)value_number(list, entries[B_MAX_NODES], burst->nodes, MOST_HOSTS);
    burst->is_auto = entries[B_AUTO] && value_truth(list, entries[B_AUTO]);
    burst->idle_ms = burst->is_auto ? AUTO_IDLE_MS : 0;
    if (entries[B_IDLE])
        value_duration(list, entries[B_IDLE]->value, &burst->idle_ms);
    if (entries[B_NODES] && burst->hosts.count && (size_t)burst->nodes > burst->hosts.count) {
        diagnose(list, entries[B_NODES]->value->at, "\"nodes\" is %d, but \"hosts\" has %zu", burst->nodes,
                 burst->hosts.count);
        advise(list, "list a host for each node");
    }
}

static void read_burst(struct burst_settings *burst, const struct entry *const *entries,
                       struct diagnostics *list)
{
    burst->program = read_text(entries[B_PROGRAM], list);
    read_words(entries[B_ARGS], &burst->args, list);
    read_words(entries[B_JOIN_ARGS], &burst->join_args, list);
    read_hosts(entries[B_HOSTS], &burst->hosts, list);
    read_argv(entries[B_REMOTE_SHELL], &burst->remote_shell, list);
    burst->pod.image = read_text(entries[B_IMAGE], list);
    burst->pod.namespace = read_text(entries[B_NAMESPACE], list);
    burst->pod.service_account = read_text(entries[B_SERVICE_ACCOUNT], list);
    read_pairs(entries[B_RESOURCES], &burst->pod.resources, list);
    read_pairs(entries[B_NODE_SELECTOR], &burst->pod.node_selector, list);
    read_pairs(entries[B_VOLUMES], &burst->pod.volumes, list);
    read_argv(entries[B_START], &burst->start, list);
    read_argv(entries[B_STOP], &burst->stop, list);
    read_argv(entries[B_CHECK], &burst->check, list);
    read_sizes(burst, entries, list);
}

void bursts_finish(const struct burst_drafts *drafts, struct settings *settings, struct diagnostics *list)
{
    for (size_t i = 0; i < drafts->count; i++) {
        const struct burst_draft *draft = &drafts->items[i];
        struct burst_settings *burst = ARRAY_PUSH(settings->bursts, settings->burst_count);
        burst->name = xstrdup(draft->name->text);
        if (read_provider(burst, draft, list))
            check_keys(burst->provider, draft, list);
        read_burst(burst, draft->keyed.entries, list);
    }
}
