#include "workflows/config.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "workflows/bounds.h"
#include "workflows/keys.h"
#include "workflows/settings.h"
#include "workflows/settings_tree.h"
#include "workflows/steps.h"

/* The workflow reader, at work on settings alone. */
struct reading {
    struct job_spec job;
    struct diagnostics list;
    struct reader reader;
    struct settings_files files;
};

static void reading_start(struct reading *reading)
{
    *reading = (struct reading){
        .reader = {.job = &reading->job, .list = &reading->list, .comparisons_left = MOST_COMPARISONS}};
}

static int reading_finish(struct reading *reading, struct buffer *report)
{
    reader_clear(&reading->reader);
    int result = diagnostics_finish(&reading->list, report);
    settings_files_clear(&reading->files);
    job_spec_clear(&reading->job);
    return result;
}

/* Replaces `settings` with what has been read, unless that has an error. */
static void adopt_if_sound(struct reading *reading, struct settings *settings)
{
    steps_check_defaults(&reading->reader);
    if (reading->list.count)
        return;
    settings_clear(settings);
    *settings = reading->files.values;
    reading->files.values = (struct settings){0};
    settings->pools = reading->job.pools;
    settings->pool_count = reading->job.pool_count;
    reading->job.pools = NULL;
    reading->job.pool_count = 0;
    settings_list_layers(&reading->files, &settings->layers);
}

int config_load(struct settings *settings, const char *config, char *const *env, struct buffer *report)
{
    struct reading reading;
    reading_start(&reading);
    strings_extend(&reading.job.env, env);
    if (settings_read(&reading.files, &reading.reader, config) == 0)
        adopt_if_sound(&reading, settings);
    return reading_finish(&reading, report);
}

/* Moves the text before the first dot into `path`, and returns it. `*rest` becomes NULL at the end. */
static const char *take_part(const char **rest, struct strings *path)
{
    size_t length = strcspn(*rest, ".");
    strings_adopt(path, xstrndup(*rest, length));
    *rest = (*rest)[length] ? *rest + length + 1 : NULL;
    return path->items[path->count - 1];
}

static bool is_member_name(const char *name)
{
    json_t *text = json_string(name);
    bool is_utf8 = text != NULL;
    json_decref(text);
    return is_utf8 && *name && is_printable(name);
}

/* Splits a dotted key, and returns the row of its last known part, or NULL after an error.
 * Only maps that merge by name can be entered, and those names, but for a burst's, may hold dots. */
static const struct key *split_key(const char *dotted, struct strings *path, struct diagnostics *list)
{
    const char *rest = dotted;
    const struct key *key = keys_require(&settings_keys, take_part(&rest, path), list);
    if (rest && key == &settings_keys.keys[SETTINGS_DEFAULTS]) {
        key = keys_require(&step_keys, take_part(&rest, path), list);
    } else if (rest && key == &settings_keys.keys[SETTINGS_ACCOUNTING]) {
        key = keys_require(&accounting_keys, take_part(&rest, path), list);
    } else if (rest && key == &settings_keys.keys[SETTINGS_BURSTS] && *rest != '.' && is_member_name(rest)) {
        take_part(&rest, path);
        if (rest)
            key = keys_require(&burst_keys, take_part(&rest, path), list);
    }
    if (!key || !rest)
        return key;
    if ((key == &settings_keys.keys[SETTINGS_LICENSES] || key == &step_keys.keys[STEP_ENV]) &&
        is_member_name(rest)) {
        strings_add(path, rest);
        return key;
    }
    diagnose(list, NOWHERE, "unknown key \"%s\"", dotted);
    advise(list, "did you mean \"%.*s\"?", (int)(rest - 1 - dotted), dotted);
    return NULL;
}

static void report_no_member(json_t *map, const char *dotted, const char *name, struct diagnostics *list)
{
    struct suggestion suggestion = {.typed = name};
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at))
        suggestion_offer(&suggestion, json_object_iter_key(at));
    int prefix = (int)(strlen(dotted) - strlen(name));
    diagnose(list, NOWHERE, "\"%s\" is not set", dotted);
    if (suggestion.best)
        advise(list, "did you mean \"%.*s%s\"?", prefix, dotted, suggestion.best);
    else
        advise(list, "muster config get %.*s shows those that are", prefix - 1, dotted);
}

/* Borrowed from `tree`: null for a known key with no value, and NULL after an error. */
static json_t *look_up(json_t *tree, const char *dotted, struct diagnostics *list)
{
    struct strings path = {0};
    const struct key *key = split_key(dotted, &path, list);
    json_t *value = NULL;
    json_t *bursts = json_object_get(tree, settings_keys.keys[SETTINGS_BURSTS].name);
    if (key && path.count > 2 && json_object_get(tree, path.items[0]) == bursts &&
        !json_object_get(bursts, path.items[1])) {
        char *burst = xasprintf("%s.%s", path.items[0], path.items[1]);
        report_no_member(bursts, burst, path.items[1], list);
        free(burst);
    } else if (key) {
        for (size_t i = 0; i + 1 < path.count; i++)
            tree = json_object_get(tree, path.items[i]);
        const char *last = path.items[path.count - 1];
        value = json_object_get(tree, last);
        bool is_member = path.count > 1 && strcmp(path.items[path.count - 2], key->name) == 0;
        if (!value && is_member)
            report_no_member(tree, dotted, last, list);
        else if (!value)
            value = json_null();
    }
    strings_clear(&path);
    return value;
}

static void write_value(json_t *value, bool as_json, struct buffer *out)
{
    if (as_json) {
        char *text = must(json_dumps(value, JSON_ENCODE_ANY));
        buffer_printf(out, "%s\n", text);
        free(text);
    } else if (!json_is_null(value)) {
        settings_tree_write_yaml(value, out);
    }
}

int config_get(const struct settings *settings, const char *key, bool as_json, struct buffer *out,
               struct buffer *report)
{
    struct reading reading;
    reading_start(&reading);
    if (settings_reread(&reading.files, &reading.reader, &settings->layers) == 0 && !reading.list.count) {
        json_t *tree = settings_tree_built_in();
        for (size_t i = 0; i < reading.files.count; i++)
            settings_tree_merge(tree, settings_tree_of_layer(reading.files.files[i].document.root));
        json_t *value = key ? look_up(tree, key, &reading.list) : tree;
        if (value)
            write_value(value, as_json, out);
        json_decref(tree);
    }
    return reading_finish(&reading, report);
}

static void report_too_large(struct diagnostics *list)
{
    diagnose(list, NOWHERE, "the changed settings would pass the limit of %s",
             size_format(MOST_CHANGED_BYTES).text);
    advise(list, "put them in a file for muster start --config");
}

/* NULL after an error. `list` borrows `text`. */
static json_t *parse_value(const char *dotted, const struct key *key, const struct buffer *text,
                           struct diagnostics *list)
{
    struct document document = {0};
    json_t *value = NULL;
    if (text->length <= MOST_CHANGED_BYTES)
        settings_parse(&document, CHANGES_LAYER, text, list);
    if (text->length > MOST_CHANGED_BYTES || document.weight > MOST_CHANGED_BYTES) {
        report_too_large(list);
    } else if (!list->count && document.root) {
        value = settings_tree_of_value(document.root);
    } else if (!list->count) {
        diagnose(list, NOWHERE, "\"%s\" has no value", dotted);
        advise(list, "give one in YAML, as in %s: %s", key->name, key->example);
    }
    document_clear(&document);
    return value;
}

/* The settings that hold only this key, or NULL after an error. */
static json_t *parse_change(const char *dotted, const char *value, struct buffer *report)
{
    struct diagnostics list = {0};
    struct strings path = {0};
    struct buffer text = {0};
    json_t *change = NULL;
    buffer_append_text(&text, value);
    const struct key *key = split_key(dotted, &path, &list);
    if (key && (key->flags & KEY_FIXED)) {
        diagnose(&list, NOWHERE, "\"%s\" is fixed when the instance starts", key->name);
        advise(&list, "put it in a settings file, then run muster stop and muster start");
    } else if (key && (key->flags & KEY_REPLACES)) {
        diagnose(&list, NOWHERE, "\"%s\" cannot be changed alone", key->name);
        advise(&list, "set the whole of %s.%s, like '{%s: %s}'", path.items[0], path.items[1], key->name,
               key->example);
    } else if (key) {
        change = parse_value(dotted, key, &text, &list);
    }
    for (size_t i = path.count; change && i > 0; i--)
        change = must(json_pack("{so}", path.items[i - 1], change));
    diagnostics_finish(&list, report);
    buffer_clear(&text);
    strings_clear(&path);
    return change;
}

/* Lists the same layers, with `change` merged into the one that holds all changes. */
static int add_change(const struct strings *layers, json_t *change, struct strings *changed,
                      struct buffer *report)
{
    struct reading reading;
    reading_start(&reading);
    if (settings_reread(&reading.files, &reading.reader, layers) == 0) {
        size_t kept = reading.files.count;
        const struct yaml_node *earlier = NULL;
        if (kept && strcmp(reading.files.files[kept - 1].path, CHANGES_LAYER) == 0)
            earlier = reading.files.files[--kept].document.root;
        for (size_t i = 0; i < 2 * kept; i++)
            strings_add(changed, layers->items[i]);

        struct buffer text = {0};
        json_t *tree = settings_tree_of_layer(earlier);
        settings_tree_merge(tree, json_incref(change));
        settings_tree_write_yaml(tree, &text);
        json_decref(tree);
        if (text.length > MOST_CHANGED_BYTES)
            report_too_large(&reading.list);
        strings_add(changed, CHANGES_LAYER);
        strings_adopt(changed, buffer_take(&text));
    }
    return reading_finish(&reading, report);
}

static int replace_layers(struct settings *settings, const struct strings *layers, struct buffer *report)
{
    struct reading reading;
    reading_start(&reading);
    if (settings_reread(&reading.files, &reading.reader, layers) == 0)
        adopt_if_sound(&reading, settings);
    return reading_finish(&reading, report);
}

int config_set(struct settings *settings, const char *key, const char *value, struct buffer *report)
{
    struct strings layers = {0};
    json_t *change = parse_change(key, value, report);
    bool failed = !change || add_change(&settings->layers, change, &layers, report) < 0 ||
                  replace_layers(settings, &layers, report) < 0;
    json_decref(change);
    strings_clear(&layers);
    return failed ? -1 : 0;
}
