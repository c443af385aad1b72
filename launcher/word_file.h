/* Files with one entry on each line, such as host files and rank files. "#" starts a comment. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

/* Gets at least one word. NAME=VALUE is one word, even if it was written with spaces. */
typedef int line_reader(void *context, const struct strings *words, struct error *error);

/* Puts the file's name and the line's number before a reader's error. A file with no entries is an error. */
int word_file_read(const char *path, line_reader *read, void *context, struct error *error);
