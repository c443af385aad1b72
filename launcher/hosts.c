#include "launcher/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "launcher/word_file.h"
#include "runtime/base/hostlist.h"
#include "runtime/base/units.h"
#include "runtime/providers/host_names.h"
#include "runtime/topology/request.h"

#define LOCAL_KEY "localhost"

int hosts_find(const struct hosts *hosts, const char *name)
{
    size_t position;
    const char *key = host_is_this_machine(name, hosts->offline) ? LOCAL_KEY : name;
    return names_find(&hosts->positions, key, &position) ? (int)position : -1;
}

struct named_host *hosts_append(struct hosts *hosts, const char *name)
{
    size_t position = hosts->count;
    struct named_host *host = ARRAY_PUSH(hosts->items, hosts->count);
    *host = (struct named_host){.name = xstrdup(name),
                                .is_local = host_is_this_machine(name, hosts->offline),
                                .node = (int64_t)position};
    const char *key = host->is_local ? LOCAL_KEY : host->name;
    if (!names_find(&hosts->positions, key, NULL))
        names_add(&hosts->positions, key, position);
    return host;
}

int hosts_add(struct hosts *hosts, const char *name, struct error *error)
{
    if (host_name_check(name, error) < 0)
        return -1;
    int position = hosts_find(hosts, name);
    if (position >= 0)
        return position;
    if (hosts->count == MOST_HOSTS)
        return error_set(error, "there are more than the limit of %d hosts", MOST_HOSTS);
    return (int)hosts_append(hosts, name)->node;
}

int host_slots(const struct named_host *host)
{
    return MIN(host->slots + host->bare, MOST_TASKS);
}

static int set_user(struct named_host *host, const char *user, struct error *error)
{
    if (!*user || *user == '-' || user[strcspn(user, " \t\n'\"`$;&|<>()")])
        return error_set(error, "\"%s\" is not a user's name", user);
    if (host->user && strcmp(host->user, user) != 0)
        return error_set(error, "%s is named with two users, %s and %s", host->name, host->user, user);
    if (!host->user)
        host->user = xstrdup(user);
    return 0;
}

static int read_count(const char *text, int *count, struct error *error)
{
    int64_t number;
    if (number_parse(text, 1, MOST_TASKS, &number, error) < 0)
        return error_set(error, "\"%s\" is not a number of slots from 1 to %d", text, MOST_TASKS);
    *count = (int)number;
    return 0;
}

/* Adds "[USER@]NAME[:SLOTS]", which it cuts up, and returns its position. */
static int add_entry(struct hosts *hosts, char *entry, int slots, struct error *error)
{
    char *name = strrchr(entry, '@') ? strrchr(entry, '@') + 1 : entry;
    char *colon = strchr(name, ':');
    if (colon && slots)
        return error_set(error, "the slots of \"%s\" are given twice", entry);
    if (colon && read_count(colon + 1, &slots, error) < 0)
        return -1;
    if (colon)
        *colon = '\0';
    int position = hosts_add(hosts, name, error);
    if (position < 0)
        return -1;
    struct named_host *host = &hosts->items[position];
    host->slots = MIN(host->slots + slots, MOST_TASKS);
    host->bare = MIN(host->bare + (slots == 0), MOST_TASKS);
    if (name == entry)
        return position;
    name[-1] = '\0';
    return set_user(host, entry, error) < 0 ? -1 : position;
}

static int add_entries(struct hosts *hosts, const char *text, int slots, struct host_choice *choice,
                       struct error *error)
{
    struct strings entries = {0};
    struct idset seen = {0};
    int position = hostlist_expand(text, &entries, error);
    for (size_t i = 0; i < entries.count && position >= 0; i++) {
        position = add_entry(hosts, entries.items[i], slots, error);
        if (position >= 0 && !idset_contains(&seen, position)) {
            idset_add(&seen, position);
            *ARRAY_PUSH(choice->positions, choice->count) = position;
        }
    }
    idset_clear(&seen);
    strings_clear(&entries);
    return position < 0 ? -1 : 0;
}

int hosts_add_list(struct hosts *hosts, const char *text, struct host_choice *choice, struct error *error)
{
    return add_entries(hosts, text, 0, choice, error);
}

static int read_setting(const char *word, int *slots, int *most_tasks, struct error *error)
{
    if (starts_with(word, "slots=") || starts_with(word, "cpu=") || starts_with(word, "count="))
        return read_count(strchr(word, '=') + 1, slots, error);
    if (starts_with(word, "max_slots=") || starts_with(word, "max-slots="))
        return read_count(strchr(word, '=') + 1, most_tasks, error);
    return error_set(error, "\"%s\" is not understood: write HOST, HOST:N or HOST slots=N [max_slots=N]",
                     word);
}

static int read_line(void *context, const struct strings *words, struct error *error)
{
    struct hosts *hosts = context;
    int slots = 0;
    int most_tasks = 0;
    for (size_t i = 1; i < words->count; i++)
        if (read_setting(words->items[i], &slots, &most_tasks, error) < 0)
            return -1;
    if (!slots && !strchr(words->items[0], ':'))
        slots = most_tasks;
    struct host_choice choice = {0};
    int result = add_entries(hosts, words->items[0], slots, &choice, error);
    for (size_t i = 0; i < choice.count && most_tasks; i++)
        hosts->items[choice.positions[i]].most_tasks = most_tasks;
    free(choice.positions);
    return result;
}

/* As in Open MPI, a host that a file names once, with no count, has a slot for each core. */
static int read_file(struct hosts *hosts, const char *path, struct error *error)
{
    if (word_file_read(path, read_line, hosts, error) < 0)
        return -1;
    for (struct named_host *host = hosts->items; host < hosts->items + hosts->count; host++)
        if (host->slots == 0 && host->bare == 1)
            host->bare = 0;
    return 0;
}

static void inherit(struct named_host *host, const struct named_host *listed)
{
    host->most_tasks = listed->most_tasks;
    if (!host->user && listed->user)
        host->user = xstrdup(listed->user);
    if (host->slots == 0) {
        host->slots = host_slots(listed);
        host->bare = 0;
    }
}

int hosts_add_file(struct hosts *hosts, const char *path, struct error *error)
{
    if (hosts->count == 0)
        return read_file(hosts, path, error);
    struct hosts listed = {.offline = hosts->offline};
    int result = read_file(&listed, path, error);
    for (size_t i = 0; i < hosts->count && result == 0; i++) {
        int position = hosts_find(&listed, hosts->items[i].name);
        if (position < 0)
            result = error_set(error, "the host \"%s\" is not in %s", hosts->items[i].name, path);
        else
            inherit(&hosts->items[i], &listed.items[position]);
    }
    hosts_clear(&listed);
    return result;
}

void hosts_clear(struct hosts *hosts)
{
    names_clear(&hosts->positions);
    for (size_t i = 0; i < hosts->count; i++) {
        free(hosts->items[i].name);
        free(hosts->items[i].user);
    }
    free(hosts->items);
    *hosts = (struct hosts){0};
}
