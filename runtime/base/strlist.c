#include "runtime/base/strlist.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/buffer.h"
#include "runtime/base/units.h"

void strings_adopt(struct strings *list, char *text)
{
    if (!list->items || list->count + 2 > list->capacity) {
        list->capacity = 2 * list->count + 4;
        list->items = xreallocarray(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
    strings_adopt(list, xstrdup(text));
}

void strings_printf(struct strings *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strings_adopt(list, xvasprintf(format, arguments));
    va_end(arguments);
}

void strings_extend(struct strings *list, char *const *items)
{
    for (; items && *items; items++)
        strings_add(list, *items);
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        strings_adopt(list, xstrndup(text, length));
        text += length;
    }
}

char *strings_join(const struct strings *list, const char *separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < list->count; i++) {
        buffer_append_text(&joined, i ? separator : "");
        buffer_append_text(&joined, list->items[i]);
    }
    return buffer_take(&joined);
}

bool strings_contain(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

void strings_clear(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char **env_find(const struct strings *env, const char *name)
{
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < env->count; i++) {
        const char *entry = env->items[i];
        if (entry[0] == name[0] && strncmp(entry, name, length) == 0 && entry[length] == '=')
            return &env->items[i];
    }
    return NULL;
}

const char *env_get(const struct strings *env, const char *name)
{
    char **entry = env_find(env, name);
    return entry ? strchr(*entry, '=') + 1 : NULL;
}

static char *make_entry(const char *name, const char *value)
{
    size_t length = (size_t)(strchrnul(name, '=') - name);
    size_t value_size = strlen(value) + 1;
    char *entry = must(malloc(length + 1 + value_size));
    *(char *)mempcpy(entry, name, length) = '=';
    memcpy(entry + length + 1, value, value_size);
    return entry;
}

void env_add(struct strings *env, const char *name, const char *value)
{
    strings_adopt(env, make_entry(name, value));
}

void env_add_number(struct strings *env, const char *name, int64_t value)
{
    env_add(env, name, number_format(value).text);
}

void env_set(struct strings *env, const char *name, const char *value)
{
    char *fresh = make_entry(name, value);
    char **entry = env_find(env, name);
    if (entry) {
        free(*entry);
        *entry = fresh;
    } else {
        strings_adopt(env, fresh);
    }
}

void env_unset(struct strings *env, const char *name)
{
    char **entry;
    while ((entry = env_find(env, name))) {
        free(*entry);
        memmove(entry, entry + 1, (size_t)(env->items + env->count-- - entry) * sizeof *entry);
    }
}

static int by_name(const void *left, const void *right)
{
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;
    while (*a == *b && *a && *a != '=')
        a++, b++;
    return *a - *b;
}

char **env_borrow_others(const struct strings *env, const struct strings *newer, char **out)
{
    char **sorted = xcalloc(newer->count + 1, sizeof *sorted);
    for (size_t i = 0; i < newer->count; i++)
        sorted[i] = newer->items[i];
    qsort(sorted, newer->count, sizeof *sorted, by_name);
    for (size_t i = 0; i < env->count; i++)
        if (!bsearch(&env->items[i], sorted, newer->count, sizeof *sorted, by_name))
            *out++ = env->items[i];
    free(sorted);
    return out;
}

void env_set_all(struct strings *env, const struct strings *newer)
{
    char **others = xcalloc(env->count + 1, sizeof *others);
    env_borrow_others(env, newer, others);
    struct strings merged = {0};
    strings_extend(&merged, others);
    strings_extend(&merged, newer->items);
    free(others);
    strings_clear(env);
    *env = merged;
}

void env_remove_if(struct strings *env, bool (*matches)(const char *entry))
{
    size_t kept = 0;
    for (size_t i = 0; i < env->count; i++) {
        if (matches(env->items[i]))
            free(env->items[i]);
        else
            env->items[kept++] = env->items[i];
    }
    env->count = kept;
    if (env->items)
        env->items[kept] = NULL;
}
