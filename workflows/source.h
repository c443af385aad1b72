/* A file's text, for quoting in messages. Lines and columns are counted as libyaml counts them. */
#pragma once

#include <stdbool.h>

#include "runtime/base/buffer.h"

/* Both count from 1, the column in characters. Line 0 is no place in the file. */
struct position {
    int line;
    int column;
    int file; /* its number among the diagnostics' files */
};

struct source {
    const char *path;
    const struct buffer *bytes;
    bool is_command;    /* `path` names the command that gave the text, whose lines nobody has seen */
    struct buffer text; /* UTF-8; made when first needed, since a good file is never quoted */
    int line;           /* the last one found, so that quoting in order takes one pass */
    size_t line_offset;
};

/* Start from `{.path = path, .bytes = contents}`. */
void source_clear(struct source *source);

/* Where the byte at `offset` lies. */
struct position source_position(const struct source *source, size_t offset);

/* A line without its ending, to free. */
NEVER_NULL char *source_line(struct source *source, int line);

/* The rest of `line` from a column on. */
const char *line_from_column(const char *line, int column);

/* Appends at most `most` characters, with escapes for those that are invisible or that a terminal would obey.
 * Returns how many characters it wrote. */
int append_printable(struct buffer *out, const char *text, int most);

/* Whether `text` needs no such escape. */
bool is_printable(const char *text);
