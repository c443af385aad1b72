/* The types that several keys share. Each reports a bad value. */
#pragma once

#include "workflows/node.h"

/* Reports a parser's error about `value`. */
void value_refuse(struct diagnostics *list, const struct node *value, const struct error *error);
/* Gives `least` for a bad value. */
int64_t value_number(struct diagnostics *list, const struct entry *entry, int64_t least, int64_t most);
void value_duration(struct diagnostics *list, const struct node *value, int64_t *ms);
bool value_is_path(struct diagnostics *list, const struct entry *entry);
