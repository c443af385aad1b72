#include "runtime/wireup/names.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "runtime/base/loop.h"

/* Published keys and awaited ones count alike. */
#define MOST_KEYS 16384
#define MOST_BYTES (16 << 20)

struct name {
    char *key;
    char *value;
    bool read_once;
    struct name *prev, *next;
};

struct waiter {
    struct names *names;
    struct strings keys;
    struct name_asker asker;
    struct event *timeout; /* NULL if it has none */
    struct waiter *prev, *next;
};

struct names {
    struct event_base *base;
    struct name *published; /* both lists are oldest first */
    struct waiter *waiters;
    size_t keys;
    size_t bytes;
};

void name_request_transfer(struct wire *wire, struct name_request *request)
{
    wire_strings(wire, &request->keys);
    wire_strings(wire, &request->values);
    wire_bool(wire, &request->read_once);
    wire_int64(wire, &request->wait_ms);
}

void name_request_clear(struct name_request *request)
{
    strings_clear(&request->keys);
    strings_clear(&request->values);
}

static size_t bytes_of(const struct strings *list)
{
    size_t bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        bytes += strlen(list->items[i]);
    return bytes;
}

static bool reserve(struct names *names, const struct name_request *request, size_t value_bytes)
{
    size_t bytes = names->bytes + bytes_of(&request->keys) + value_bytes;
    if (names->keys + request->keys.count > MOST_KEYS || bytes > MOST_BYTES)
        return false;
    names->keys += request->keys.count;
    names->bytes = bytes;
    return true;
}

static struct name *find(const struct names *names, const char *key)
{
    struct name *name = names->published;
    while (name && strcmp(name->key, key) != 0)
        name = name->next;
    return name;
}

static bool has_all(const struct names *names, const struct strings *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (!find(names, keys->items[i]))
            return false;
    return true;
}

static void drop_name(struct names *names, struct name *name)
{
    names->keys--;
    names->bytes -= strlen(name->key) + strlen(name->value);
    DL_DELETE(names->published, name);
    free(name->key);
    free(name->value);
    free(name);
}

static void drop_waiter(struct names *names, struct waiter *waiter)
{
    names->keys -= waiter->keys.count;
    names->bytes -= bytes_of(&waiter->keys);
    DL_DELETE(names->waiters, waiter);
    event_close(waiter->timeout);
    strings_clear(&waiter->keys);
    free(waiter);
}

struct names *names_create(struct event_base *base)
{
    struct names *names = xcalloc(1, sizeof *names);
    names->base = base;
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    while (names->published)
        drop_name(names, names->published);
    while (names->waiters)
        drop_waiter(names, names->waiters);
    free(names);
}

static void answer(struct names *names, const struct strings *keys, const struct name_asker *asker)
{
    struct strings values = {0};
    for (size_t i = 0; i < keys->count; i++) {
        struct name *name = find(names, keys->items[i]);
        if (name)
            strings_add(&values, name->value);
        if (name && name->read_once)
            drop_name(names, name);
    }
    asker->answer(asker, values.count ? NAME_OK : NAME_MISSING, &values);
    strings_clear(&values);
}

static void wake_waiters(struct names *names)
{
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (names->waiters, waiter, next) {
        if (has_all(names, &waiter->keys)) {
            answer(names, &waiter->keys, &waiter->asker);
            drop_waiter(names, waiter);
        }
    }
}

enum name_result names_publish(struct names *names, const struct name_request *request)
{
    for (size_t i = 0; i < request->keys.count; i++) {
        const struct name *name = find(names, request->keys.items[i]);
        if (name && !(name->read_once && request->read_once))
            return NAME_TAKEN;
    }
    if (!reserve(names, request, bytes_of(&request->values)))
        return NAME_OVER_LIMIT;
    for (size_t i = 0; i < request->keys.count; i++) {
        struct name *name = xcalloc(1, sizeof *name);
        name->key = xstrdup(request->keys.items[i]);
        name->value = xstrdup(request->values.items[i]);
        name->read_once = request->read_once;
        DL_APPEND(names->published, name);
    }
    wake_waiters(names);
    return NAME_OK;
}

enum name_result names_unpublish(struct names *names, const struct name_request *request)
{
    enum name_result result = NAME_OK;
    for (size_t i = 0; i < request->keys.count; i++) {
        struct name *name = find(names, request->keys.items[i]);
        if (name)
            drop_name(names, name);
        else
            result = NAME_MISSING;
    }
    return result;
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct waiter *waiter = context;
    waiter->asker.answer(&waiter->asker, NAME_TIMED_OUT, &(struct strings){0});
    drop_waiter(waiter->names, waiter);
}

static void add_waiter(struct names *names, const struct name_request *request, struct name_asker asker)
{
    struct waiter *waiter = xcalloc(1, sizeof *waiter);
    waiter->names = names;
    waiter->asker = asker;
    strings_extend(&waiter->keys, request->keys.items);
    if (request->wait_ms > 0) {
        waiter->timeout = must(evtimer_new(names->base, on_timeout, waiter));
        timer_set(waiter->timeout, request->wait_ms);
    }
    DL_APPEND(names->waiters, waiter);
}

void names_look_up(struct names *names, const struct name_request *request, struct name_asker asker)
{
    if (request->wait_ms == 0 || has_all(names, &request->keys))
        answer(names, &request->keys, &asker);
    else if (reserve(names, request, 0))
        add_waiter(names, request, asker);
    else
        asker.answer(&asker, NAME_OVER_LIMIT, &(struct strings){0});
}
