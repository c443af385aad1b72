#include "launcher/hosts.h"

#include <ctype.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "launcher/word_file.h"
#include "runtime/base/hostlist.h"
#include "runtime/base/units.h"
#include "runtime/topology/request.h"

#define LOCAL_KEY "localhost"

static bool is_full_name(const char *own, const char *name)
{
    struct addrinfo *found;
    if (getaddrinfo(own, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return false;
    bool same = found->ai_canonname && strcasecmp(found->ai_canonname, name) == 0;
    freeaddrinfo(found);
    return same;
}

/* The resolver is asked only about this machine's own name, and only if `name` adds a domain to that. */
static bool is_this_machine(const struct hosts *hosts, const char *name)
{
    struct utsname system;
    uname(&system);
    const char *own = system.nodename;
    if (strcasecmp(name, own) == 0 || strcasecmp(name, LOCAL_KEY) == 0 || strcmp(name, "127.0.0.1") == 0)
        return true;
    size_t length = strcspn(own, ".");
    if (strncasecmp(name, own, length) != 0)
        return false;
    return !name[length] ||
           (name[length] == '.' && !own[length] && !hosts->offline && is_full_name(own, name));
}

int hosts_find(const struct hosts *hosts, const char *name)
{
    size_t position;
    return names_find(&hosts->positions, is_this_machine(hosts, name) ? LOCAL_KEY : name, &position)
               ? (int)position
               : -1;
}

static bool is_host_name(const char *name)
{
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && (next == name || !strchr("-._", *next)))
            return false;
    return *name;
}

int hosts_add(struct hosts *hosts, const char *name, struct error *error)
{
    if (!is_host_name(name))
        return error_set(error, "\"%s\" is not a host's name", name);
    int position = hosts_find(hosts, name);
    if (position >= 0)
        return position;
    if (hosts->count == MOST_HOSTS)
        return error_set(error, "there are more than the limit of %d hosts", MOST_HOSTS);
    struct named_host *host = ARRAY_PUSH(hosts->items, hosts->count);
    *host = (struct named_host){.name = xstrdup(name), .is_local = is_this_machine(hosts, name)};
    names_add(&hosts->positions, host->is_local ? LOCAL_KEY : host->name, hosts->count - 1);
    return (int)hosts->count - 1;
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
    char *name = strchr(entry, '@') ? strchr(entry, '@') + 1 : entry;
    char *colon = strchr(name, ':');
    if (colon && slots)
        return error_set(error, "the slots of \"%s\" are given twice", entry);
    if (colon && read_count(colon + 1, &slots, error) < 0)
        return -1;
    if (colon)
        *colon = '\0';
    int position = hosts_add(hosts, name, error);
    if (position >= 0) {
        struct named_host *host = &hosts->items[position];
        host->slots = MIN(host->slots + slots, MOST_TASKS);
        host->bare = MIN(host->bare + (slots == 0), MOST_TASKS);
    }
    return position;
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

int hosts_add_file(struct hosts *hosts, const char *path, struct error *error)
{
    return word_file_read(path, read_line, hosts, error);
}

void hosts_clear(struct hosts *hosts)
{
    names_clear(&hosts->positions);
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->items[i].name);
    free(hosts->items);
    *hosts = (struct hosts){0};
}
