#include "workflows/settings.h"

#include <stdlib.h>
#include <unistd.h>

#include "workflows/bounds.h"
#include "workflows/keys.h"
#include "workflows/values.h"

#define FILE_NAME "muster/config.yaml"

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

static void read_keys(struct reader *reader, const struct node *root)
{
    struct keyed keyed = {0};
    keys_match(&settings_keys, root, NULL, &keyed, reader->list);
    const struct entry *pools = keyed.entries[SETTINGS_LICENSES];
    for (size_t i = 0; pools && i < pools->value->count; i++)
        read_pool(reader, &pools->value->entries[i]);
    if (keyed.entries[SETTINGS_DEFAULTS])
        reader->defaults[reader->default_count++] = keyed.entries[SETTINGS_DEFAULTS]->value;
}

static int read_file(struct settings_files *settings, struct reader *reader, const char *path)
{
    struct settings_file *file = &settings->files[settings->count++];
    struct error error;
    file->path = xstrdup(path);
    if (buffer_read_file(&file->text, path, MOST_FILE_BYTES, &error) < 0) {
        diagnose(reader->list, NOWHERE, "%s", error.text);
        return -1;
    }
    if (document_parse(&file->document, file->path, &file->text, reader->list) < 0)
        return -1;
    const struct node *root = file->document.root;
    if (root && root->kind == NODE_MAP) {
        read_keys(reader, root);
    } else if (root && root->kind != NODE_BROKEN) {
        diagnose(reader->list, root->at, "these are not settings, which are a map");
        advise(reader->list, "write them like defaults: %s", settings_keys.keys[SETTINGS_DEFAULTS].example);
    }
    return 0;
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
    char *user = user_file(&reader->job->env);
    bool failed = read_if_present(settings, reader, SYSCONFDIR "/" FILE_NAME) < 0 ||
                  read_if_present(settings, reader, user) < 0 ||
                  (config && read_file(settings, reader, config) < 0);
    free(user);
    return failed ? -1 : 0;
}

void settings_files_clear(struct settings_files *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->files[i].path);
        buffer_clear(&settings->files[i].text);
        document_clear(&settings->files[i].document);
    }
    *settings = (struct settings_files){0};
}
