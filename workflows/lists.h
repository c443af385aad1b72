/* The keys whose indices come with variables: `matrix`, `each-row` and `each-line`. */
#pragma once

#include "workflows/reader.h"

key_reader lists_read_matrix;
key_reader lists_read_rows;
key_reader lists_read_lines;

/* Finds the step's file, once the parameters are settled, and reads it if nothing can have yet to write it.
 * Then checks what --indices picked. */
void lists_finish(struct draft *draft);

bool lists_has_own(const struct draft *draft);
/* Whether the list's variables include `name`, as far as they are known. */
bool lists_give(const struct draft *owner, const char *name);
void lists_clear(struct reader *reader);
