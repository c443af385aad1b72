#include "workflows/settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/base/encoding.h"
#include "runtime/base/hostlist.h"
#include "runtime/base/installation.h"
#include "runtime/base/units.h"
#include "workflows/bounds.h"
#include "workflows/keys.h"
#include "workflows/values.h"

#define FILE_NAME "muster/config.yaml"
#define LEAST_NODE_TIMEOUT_MS 500
#define LEAST_SAMPLE_INTERVAL_MS 10
#define MOST_SOCKET_BYTES (sizeof((struct sockaddr_un){0}).sun_path - 1)

const char *auth_setting_name(enum auth auth)
{
    static const char *const names[AUTH_COUNT] = {
        [AUTH_ANY] = "any", [AUTH_MUNGE] = "munge", [AUTH_KEY] = "key"};
    return names[auth];
}

static void read_pool(struct reader *reader, const struct entry *pool)
{
    struct job_spec *job = reader->job;
    size_t slot = job->pool_count;
    if (!names_find(&reader->pools, pool->key->text, &slot)) {
        names_add(&reader->pools, pool->key->text, slot);
        ARRAY_PUSH(job->pools, job->pool_count)->name = xstrdup(pool->key->text);
    }
    job->pools[slot].count = entry_expect(pool, NODE_TEXT, "4", reader->list)
                                 ? value_number(reader->list, pool, 0, MOST_LICENSES)
                                 : 0;
}

static enum auth read_auth(struct diagnostics *list, const struct yaml_node *value)
{
    for (enum auth auth = 0; auth < AUTH_COUNT; auth++)
        if (strcmp(value->text, auth_setting_name(auth)) == 0)
            return auth;
    diagnose(list, value->at, "\"auth\" cannot be \"%s\"", value->text);
    advise(list, "use any, munge or key");
    return AUTH_ANY;
}

static void read_socket(struct diagnostics *list, const struct yaml_node *value, char **path)
{
    if (*value->text != '/' || strlen(value->text) > MOST_SOCKET_BYTES) {
        diagnose(list, value->at, "\"munge-socket\" cannot be \"%s\"", value->text);
        advise(list, "write an absolute path of at most %zu bytes", MOST_SOCKET_BYTES);
    }
    text_replace(path, value->text);
}

static int64_t read_time(struct diagnostics *list, const struct entry *entry, int64_t least_ms)
{
    int64_t ms = least_ms;
    value_duration(list, entry->value, &ms);
    if (ms < least_ms) {
        diagnose(list, entry->value->at, "\"%s\" cannot be \"%s\"", entry->key->text, entry->value->text);
        advise(list, "use %s or more", duration_format(least_ms).text);
    }
    return ms;
}

static enum gatherer read_gatherer(struct diagnostics *list, const struct yaml_node *value)
{
    for (enum gatherer gatherer = 0; gatherer < GATHERER_COUNT; gatherer++)
        if (strcmp(value->text, gatherer_names[gatherer]) == 0)
            return gatherer;
    diagnose(list, value->at, "\"gatherer\" cannot be \"%s\"", value->text);
    advise(list, "use auto, rusage, proc or cgroup");
    return GATHERER_AUTO;
}

static void read_accounting(struct timing *timing, const struct yaml_node *map, struct diagnostics *list)
{
    struct keyed keyed = {0};
    keys_match(&accounting_keys, map, NULL, &keyed, list);
    if (keyed.entries[ACCOUNTING_GATHERER])
        timing->gatherer = read_gatherer(list, keyed.entries[ACCOUNTING_GATHERER]->value);
    if (keyed.entries[ACCOUNTING_INTERVAL])
        timing->sample_interval_ms =
            read_time(list, keyed.entries[ACCOUNTING_INTERVAL], LEAST_SAMPLE_INTERVAL_MS);
}

static void read_values(struct settings *values, const struct entry *const *entries, struct diagnostics *list)
{
    struct timing *timing = &values->timing;
    if (entries[SETTINGS_AUTH])
        values->auth = read_auth(list, entries[SETTINGS_AUTH]->value);
    if (entries[SETTINGS_MUNGE_SOCKET])
        read_socket(list, entries[SETTINGS_MUNGE_SOCKET]->value, &values->munge_socket);
    if (entries[SETTINGS_NODE_TIMEOUT])
        timing->node_timeout_ms = read_time(list, entries[SETTINGS_NODE_TIMEOUT], LEAST_NODE_TIMEOUT_MS);
    if (entries[SETTINGS_CONTROLLER_TIMEOUT])
        timing->controller_timeout_ms = read_time(list, entries[SETTINGS_CONTROLLER_TIMEOUT], 1);
    if (entries[SETTINGS_FAN_OUT])
        timing->fan_out = (int)value_number(list, entries[SETTINGS_FAN_OUT], 1, MOST_HOSTS);
    if (entries[SETTINGS_ACCOUNTING])
        read_accounting(timing, entries[SETTINGS_ACCOUNTING]->value, list);
}

static void read_keys(struct settings_files *settings, struct reader *reader, const struct yaml_node *root)
{
    struct keyed keyed = {0};
    keys_match(&settings_keys, root, NULL, &keyed, reader->list);
    read_values(&settings->values, keyed.entries, reader->list);
    const struct entry *pools = keyed.entries[SETTINGS_LICENSES];
    for (size_t i = 0; pools && i < pools->value->count; i++)
        read_pool(reader, &pools->value->entries[i]);
    if (keyed.entries[SETTINGS_BURSTS])
        bursts_gather(&settings->bursts, keyed.entries[SETTINGS_BURSTS]->value, reader->list);
    if (keyed.entries[SETTINGS_DEFAULTS])
        reader->defaults[reader->default_count++] = keyed.entries[SETTINGS_DEFAULTS]->value;
}

int settings_parse(struct document *document, const char *name, const struct buffer *text,
                   struct diagnostics *list)
{
    bool is_command = strcmp(name, CHANGES_LAYER) == 0;
    int result = document_parse(document, is_command ? "muster config set" : name, text, list);
    list->files[list->file_count - 1].is_command = is_command;
    return result;
}

static struct settings_file *add_layer(struct settings_files *settings, const char *name)
{
    struct settings_file *file = &settings->files[settings->count++];
    file->path = xstrdup(name);
    return file;
}

static int read_layer(struct settings_files *settings, struct reader *reader, struct settings_file *file)
{
    if (settings_parse(&file->document, file->path, &file->text, reader->list) < 0)
        return -1;
    const struct yaml_node *root = file->document.root;
    if (root && root->kind == NODE_MAP) {
        read_keys(settings, reader, root);
    } else if (root && root->kind != NODE_BROKEN) {
        diagnose(reader->list, root->at, "these are not settings, which are a map");
        advise(reader->list, "write them like defaults: %s", settings_keys.keys[SETTINGS_DEFAULTS].example);
    }
    return 0;
}

static int read_file(struct settings_files *settings, struct reader *reader, const char *path)
{
    struct settings_file *file = add_layer(settings, path);
    struct error error;
    if (buffer_read_file(&file->text, path, MOST_FILE_BYTES, &error) == 0)
        return read_layer(settings, reader, file);
    diagnose(reader->list, NOWHERE, "%s", error.text);
    return -1;
}

static int read_if_present(struct settings_files *settings, struct reader *reader, const char *path)
{
    return path && access(path, F_OK) == 0 ? read_file(settings, reader, path) : 0;
}

/* To free, or NULL. The XDG rules ignore a folder that is not absolute. */
static char *user_file(const struct strings *env)
{
    const char *folder = env_get(env, "XDG_CONFIG_HOME");
    const char *home = env_get(env, "HOME");
    if (folder && *folder == '/')
        return xasprintf("%s/" FILE_NAME, folder);
    return home && *home ? xasprintf("%s/.config/" FILE_NAME, home) : NULL;
}

int settings_read(struct settings_files *settings, struct reader *reader, const char *config)
{
    settings->values.timing = DEFAULT_TIMING;
    char *site = system_settings_path(FILE_NAME);
    char *user = user_file(&reader->job->env);
    bool failed = read_if_present(settings, reader, site) < 0 ||
                  read_if_present(settings, reader, user) < 0 ||
                  (config && read_file(settings, reader, config) < 0);
    free(user);
    free(site);
    if (failed)
        return -1;
    bursts_finish(&settings->bursts, &settings->values, reader->list);
    return 0;
}

int settings_reread(struct settings_files *settings, struct reader *reader, const struct strings *layers)
{
    settings->values.timing = DEFAULT_TIMING;
    if (layers->count % 2 || layers->count / 2 > COUNT_OF(settings->files)) {
        diagnose(reader->list, NOWHERE, "the instance's settings are damaged");
        advise(reader->list, "stop it, and start it again");
        return -1;
    }
    for (size_t i = 0; i < layers->count; i += 2) {
        struct settings_file *file = add_layer(settings, layers->items[i]);
        buffer_append_text(&file->text, layers->items[i + 1]);
        if (read_layer(settings, reader, file) < 0)
            return -1;
    }
    bursts_finish(&settings->bursts, &settings->values, reader->list);
    return 0;
}

void settings_list_layers(const struct settings_files *settings, struct strings *layers)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct settings_file *file = &settings->files[i];
        struct decoded decoded = text_decode(&file->text, file->text.length);
        strings_add(layers, file->path);
        strings_adopt(layers, xstrndup(decoded.text, decoded.length));
        buffer_clear(&decoded.converted);
    }
}

void settings_files_clear(struct settings_files *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->files[i].path);
        buffer_clear(&settings->files[i].text);
        document_clear(&settings->files[i].document);
    }
    free(settings->bursts.items);
    settings_clear(&settings->values);
    *settings = (struct settings_files){0};
}
