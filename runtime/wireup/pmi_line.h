/* A PMI-1 request: one line of NAME=VALUE fields, separated by spaces, the first of them "cmd". */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

#define PMI_LINE_LIMIT 8192

/* Holds the fields one after another, each ended by a NUL. */
struct pmi_line {
    char text[PMI_LINE_LIMIT + 1];
    size_t length;
};

/* `data` has no newline. A backslash keeps the next character in its value, and stays there itself,
 * because values go back to clients as they came. Words that are not fields, as in a message, are skipped. */
int pmi_line_parse(struct pmi_line *line, const char *data, size_t length, struct error *error);

/* The first value of that name, or NULL. A parsed line has "cmd". */
const char *pmi_line_get(const struct pmi_line *line, const char *name);

/* These two fail if the field is missing or out of bounds. */
int pmi_line_text(const struct pmi_line *line, const char *name, size_t limit, const char **text,
                  struct error *error);
int pmi_line_int(const struct pmi_line *line, const char *name, int *number, struct error *error);
