/* The types that several keys share. Each reports a bad value. */
#pragma once

#include "workflows/yaml_node.h"

/* Reports a parser's error about `value`. */
void value_refuse(struct diagnostics *list, const struct yaml_node *value, const struct error *error);
/* Gives `least` for a bad value. */
int64_t value_number(struct diagnostics *list, const struct entry *entry, int64_t least, int64_t most);
void value_duration(struct diagnostics *list, const struct yaml_node *value, int64_t *ms);
bool value_is_path(struct diagnostics *list, const struct entry *entry);
/* `owner` is what it names, such as "a job". */
bool value_is_name(struct diagnostics *list, const struct yaml_node *value, const char *owner);
/* Whether the value is the word `yes`. If not, it must be `no`. */
bool value_either(struct diagnostics *list, const struct entry *entry, const char *yes, const char *no);
/* In any case of letters, as YAML writers vary. Gives true for a bad value. */
bool value_truth(struct diagnostics *list, const struct entry *entry);
