/* Reads a CSV or TSV table with a header. What could be read in two ways is refused. */
#pragma once

#include "runtime/model/items.h"

#define VALUE_TOO_LONG "a value is over Linux's limit of 128K: put it in a file, and list that file's name"

/* `text` ends at its only NUL. An error is "problem: fix", and `*line` says where. */
int sheet_parse(const char *text, struct items *items, size_t *line, struct error *error);
