/* Users' text on its way to a terminal. Control characters, marks that reorder text, and bytes that are not
 * UTF-8 are spelt out, as in "\x1b". */
#pragma once

#include "runtime/base/buffer.h"

#define ANY_WIDTH SIZE_MAX

/* Appends it as part of one line, and returns the columns taken. Beyond `most` it is cut, and ends in "~". */
size_t printable_append(struct buffer *out, const char *text, size_t most);
/* The columns that all of it would take. */
size_t printable_width(const char *text);

/* Appends a message, whose newlines and tabs are kept, and a newline after it. */
void printable_append_lines(struct buffer *out, const char *text);
