#include "workflows/settings_tree.h"

#include <string.h>
#include <yaml.h>

#include "runtime/base/units.h"
#include "workflows/keys.h"
#include "workflows/settings.h"

static void put_text(json_t *map, const struct key *key, const char *text)
{
    json_object_set_new(map, key->name, must(json_string(text)));
}

/* Leaves out the keys whose absence means more than any value would, such as `tasks`. */
static json_t *built_in_defaults(void)
{
    struct job_spec job = {0};
    const struct step_spec *step = job_spec_add_step(&job, "");
    json_t *map = must(json_object());
    put_text(map, keys_find(&step_keys, "cores"), number_format(step->cores).text);
    put_text(map, keys_find(&step_keys, "gpus"), number_format(step->placement.gpus_per_task).text);
    put_text(map, keys_find(&step_keys, "timeout"), duration_format(step->timeout_ms).text);
    put_text(map, keys_find(&step_keys, "grace"), duration_format(step->grace_ms).text);
    put_text(map, keys_find(&step_keys, "ready-timeout"), duration_format(step->ready_timeout_ms).text);
    put_text(map, keys_find(&step_keys, "retries"), number_format(step->retries).text);
    put_text(map, keys_find(&step_keys, "retry-delay"), duration_format(step->retry_delay_ms).text);
    put_text(map, keys_find(&step_keys, "on-failure"), failure_action_name(step->on_failure));
    job_spec_clear(&job);
    return map;
}

static json_t *built_in_accounting(const struct timing *timing)
{
    const struct key *keys = accounting_keys.keys;
    json_t *map = must(json_object());
    put_text(map, &keys[ACCOUNTING_GATHERER], gatherer_names[timing->gatherer]);
    put_text(map, &keys[ACCOUNTING_INTERVAL], duration_format(timing->sample_interval_ms).text);
    return map;
}

json_t *settings_tree_built_in(void)
{
    const struct key *keys = settings_keys.keys;
    struct timing timing = DEFAULT_TIMING;
    json_t *tree = must(json_object());
    json_object_set_new(tree, keys[SETTINGS_DEFAULTS].name, built_in_defaults());
    json_object_set_new(tree, keys[SETTINGS_LICENSES].name, must(json_object()));
    json_object_set_new(tree, keys[SETTINGS_BURSTS].name, must(json_object()));
    put_text(tree, &keys[SETTINGS_AUTH], auth_setting_name(AUTH_ANY));
    put_text(tree, &keys[SETTINGS_NODE_TIMEOUT], duration_format(timing.node_timeout_ms).text);
    put_text(tree, &keys[SETTINGS_CONTROLLER_TIMEOUT], duration_format(timing.controller_timeout_ms).text);
    put_text(tree, &keys[SETTINGS_FAN_OUT], number_format(timing.fan_out).text);
    json_object_set_new(tree, keys[SETTINGS_ACCOUNTING].name, built_in_accounting(&timing));
    return tree;
}

json_t *settings_tree_of_value(const struct yaml_node *node)
{
    if (node->kind != NODE_MAP && node->kind != NODE_LIST)
        return node->kind == NODE_TEXT ? must(json_string(node->text)) : json_null();
    json_t *tree = must(node->kind == NODE_MAP ? json_object() : json_array());
    for (size_t i = 0; i < node->count; i++) {
        json_t *value = settings_tree_of_value(node->entries[i].value);
        if (node->kind == NODE_MAP)
            json_object_set_new(tree, node->entries[i].key->text, value);
        else
            json_array_append_new(tree, value);
    }
    return tree;
}

json_t *settings_tree_of_layer(const struct yaml_node *root)
{
    json_t *tree = must(json_object());
    for (size_t i = 0; root && i < root->count; i++) {
        const struct entry *entry = &root->entries[i];
        if (keys_find(&settings_keys, entry->key->text))
            json_object_set_new(tree, entry->key->text, settings_tree_of_value(entry->value));
    }
    return tree;
}

/* For a map that merges by name, to which an empty value adds nothing. */
static void merge_map(json_t *tree, const char *name, json_t *strong, void (*merge)(json_t *, json_t *))
{
    json_t *weak = json_object_get(tree, name);
    if (json_is_object(weak) && (json_is_object(strong) || json_is_null(strong)))
        merge(weak, strong);
    else
        json_object_set(tree, name, strong);
}

static void merge_names(json_t *weak, json_t *strong)
{
    json_object_update(weak, strong);
}

static void merge_defaults(json_t *weak, json_t *strong)
{
    unsigned replaced = 0;
    for (size_t i = 0; i < step_keys.count; i++)
        if (json_object_get(strong, step_keys.keys[i].name))
            replaced |= step_keys.keys[i].flags & KEY_ALTERNATIVES;
    for (size_t i = 0; i < step_keys.count; i++)
        if (step_keys.keys[i].flags & replaced)
            json_object_del(weak, step_keys.keys[i].name);

    for (void *at = json_object_iter(strong); at; at = json_object_iter_next(strong, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, step_keys.keys[STEP_ENV].name) == 0)
            merge_map(weak, name, json_object_iter_value(at), merge_names);
        else
            json_object_set(weak, name, json_object_iter_value(at));
    }
}

static void merge_burst(json_t *weak, json_t *strong)
{
    for (size_t i = 0; i < burst_keys.count; i++)
        if ((burst_keys.keys[i].flags & KEY_REPLACES) && json_object_get(strong, burst_keys.keys[i].name))
            json_object_clear(weak);
    merge_names(weak, strong);
}

static void merge_bursts(json_t *weak, json_t *strong)
{
    for (void *at = json_object_iter(strong); at; at = json_object_iter_next(strong, at))
        merge_map(weak, json_object_iter_key(at), json_object_iter_value(at), merge_burst);
}

void settings_tree_merge(json_t *tree, json_t *strong)
{
    for (void *at = json_object_iter(strong); at; at = json_object_iter_next(strong, at)) {
        const char *name = json_object_iter_key(at);
        bool is_defaults = strcmp(name, settings_keys.keys[SETTINGS_DEFAULTS].name) == 0;
        bool is_bursts = strcmp(name, settings_keys.keys[SETTINGS_BURSTS].name) == 0;
        merge_map(tree, name, json_object_iter_value(at),
                  is_defaults ? merge_defaults
                  : is_bursts ? merge_bursts
                              : merge_names);
    }
    json_decref(strong);
}

static int take_output(void *out, unsigned char *bytes, size_t length)
{
    buffer_append(out, bytes, length);
    return 1;
}

/* The text is UTF-8 and the events come in order, so only memory can be lacking. */
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int made)
{
    must(made && yaml_emitter_emit(emitter, event) ? emitter : NULL);
}

/* NULL is written as nothing at all. */
static void emit_text(yaml_emitter_t *emitter, const char *text)
{
    bool quoted = text && (!*text || strcmp(text, "<<") == 0 || strchr(text, '\n'));
    yaml_event_t event;
    emit(emitter, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)(text ? text : ""), -1, 1, 1,
                                      quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE));
}

static void emit_tree(yaml_emitter_t *emitter, json_t *tree)
{
    yaml_event_t event;
    if (json_is_object(tree)) {
        emit(emitter, &event,
             yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
        for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at)) {
            emit_text(emitter, json_object_iter_key(at));
            emit_tree(emitter, json_object_iter_value(at));
        }
        emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
    } else if (json_is_array(tree)) {
        emit(emitter, &event,
             yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
        for (size_t i = 0; i < json_array_size(tree); i++)
            emit_tree(emitter, json_array_get(tree, i));
        emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
    } else {
        emit_text(emitter, json_string_value(tree));
    }
}

/* The stream is left open: at its end, some versions of libyaml put "..." after a lone scalar. */
void settings_tree_write_yaml(json_t *tree, struct buffer *out)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    must(yaml_emitter_initialize(&emitter) ? &emitter : NULL);
    yaml_emitter_set_output(&emitter, take_output, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    emit_tree(&emitter, tree);
    emit(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
    yaml_emitter_delete(&emitter);
}
