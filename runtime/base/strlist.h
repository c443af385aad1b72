/* A list that owns its strings, and its use as an environment of NAME=VALUE entries.
 * A zeroed list is empty; otherwise `items` ends with NULL, as execve wants. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/alloc.h"

struct strings {
    char **items;
    size_t count;
    size_t capacity;
};

/* Takes ownership of `text`. */
void strings_adopt(struct strings *list, char *text);
void strings_add(struct strings *list, const char *text);
PRINTF_LIKE(2, 3) void strings_printf(struct strings *list, const char *format, ...);
/* Copies every string of a NULL-terminated array, which may itself be NULL. */
void strings_extend(struct strings *list, char *const *items);
/* Adds the non-empty pieces of `text` that lie between any of the `separators`. */
void strings_split(struct strings *list, const char *text, const char *separators);
NEVER_NULL char *strings_join(const struct strings *list, const char *separator);
bool strings_contain(const struct strings *list, const char *text);
void strings_clear(struct strings *list);

bool starts_with(const char *text, const char *prefix);

/* In these, a name ends at NUL or at "=", so an entry serves as its own name. */
const char *env_get(const struct strings *env, const char *name);
void env_set(struct strings *env, const char *name, const char *value);
/* These two append, for a name that is not there yet. */
void env_add(struct strings *env, const char *name, const char *value);
void env_add_number(struct strings *env, const char *name, int64_t value);
void env_unset(struct strings *env, const char *name);
/* Gives it all of `newer`'s entries, in place of any with the same names. */
void env_set_all(struct strings *env, const struct strings *newer);
/* Puts the entries whose names `newer` lacks at `out`, and returns their end. */
char **env_borrow_others(const struct strings *env, const struct strings *newer, char **out);
/* Removes every entry for which `matches` holds. */
void env_remove_if(struct strings *env, bool (*matches)(const char *entry));
