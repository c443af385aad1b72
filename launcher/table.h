/* Prints results on stdout: as a table for people, or as JSON. Neither lets a control character through. */
#pragma once

#include <jansson.h>

#include "launcher/options.h"
#include "runtime/base/idset.h"
#include "runtime/base/strlist.h"

/* Sets a bool. */
extern const struct option_spec json_option_table[];

/* The heading's cells and then each row's. A zeroed table is empty. */
struct table {
    struct buffer cells; /* each ends in a NUL */
    size_t count;
};

void table_add(struct table *table, const char *cell);
/* Frees `cell`. */
void table_adopt(struct table *table, char *cell);
void table_printf(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* `cells` ends in NULL. */
void table_extend(struct table *table, char *const *cells);
void table_print(const struct table *table, size_t columns);
void table_clear(struct table *table);

/* For a line beside a table that may hold users' text. It adds the newline. */
PRINTF_LIKE(1, 2) void print_line(const char *format, ...);

/* Prints `value`, and drops the reference to it. */
void json_print(json_t *value);
/* Text that is not UTF-8 gets "?" in place of each byte above 127. */
json_t *json_text(const char *text);
json_t *json_texts(const struct strings *texts);

/* A result that grows with the job is printed piece by piece. Each of these prints `before` as it stands, and
 * then one value. A NULL text is null. */
void json_put_text(const char *before, const char *text);
void json_put_number(const char *before, int64_t number);
void json_put_idset(const char *before, const struct idset *set);
