/* An instance's settings: read from the files, shown, and changed one key at a time.
 * Errors go into `report`, with their positions. */
#pragma once

#include "runtime/model/settings.h"

/* Fills zeroed settings from the system's file, the user's, and `config` (or NULL). */
int config_load(struct settings *settings, const char *config, char *const *env, struct buffer *report);

/* Appends the value in force of a key such as "node-timeout" or "licenses.matlab", or with NULL of all: as
 * YAML that can be read back, or as JSON. */
int config_get(const struct settings *settings, const char *key, bool as_json, struct buffer *out,
               struct buffer *report);

/* `value` is YAML. On failure the settings are unchanged. */
int config_set(struct settings *settings, const char *key, const char *value, struct buffer *report);
