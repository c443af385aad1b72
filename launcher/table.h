/* Prints results on stdout: as a table for people, or as JSON. */
#pragma once

#include <jansson.h>

#include "launcher/options.h"
#include "runtime/base/idset.h"
#include "runtime/base/strlist.h"

/* Sets a bool. */
extern const struct option_spec json_option_table[];

/* `cells` holds the heading's cells and then each row's. */
void table_print(const struct strings *cells, size_t columns);

/* Prints `value`, and drops the reference to it. */
void json_print(json_t *value);
/* Text that is not UTF-8 gets "?" in place of each byte above 127. */
json_t *json_text(const char *text);
json_t *json_idset(const struct idset *set);
