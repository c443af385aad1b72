/* Gathers errors in any order, and prints the earliest of them, file by file and line by line. */
#pragma once

#include "workflows/source.h"

#define MOST_DIAGNOSTICS 50
/* A workflow, which comes first, three settings files, and what `config set` has changed. */
#define MOST_FILES 5

/* The position of an error in the command line. Such errors come first. */
#define NOWHERE ((struct position){0, 0})

struct diagnostic {
    struct position at;
    char *problem;
    char *step; /* or NULL */
    char *fix;  /* or NULL */
};

/* A zeroed one is empty. */
struct diagnostics {
    struct source files[MOST_FILES];
    int file_count;
    struct diagnostic items[MOST_DIAGNOSTICS];
    size_t count;
    bool overflowed;
    struct diagnostic *newest; /* NULL if the newest error was not kept */
};

/* Borrows both, and returns the file's number. */
int diagnostics_add_file(struct diagnostics *list, const char *path, const struct buffer *bytes);

/* False if an error at `at` is sure to be dropped, and so is not worth describing. */
bool diagnostics_admit(const struct diagnostics *list, struct position at);

/* Adds an error. Text that many steps share, through `defaults` or an alias, is read once for each of them,
 * so the same problem at the same place is kept once. */
PRINTF_LIKE(3, 4) void diagnose(struct diagnostics *list, struct position at, const char *format, ...);
/* Adds a parser's error, of the form "problem: fix". */
void diagnose_error(struct diagnostics *list, struct position at, const struct error *error);

/* These complete the newest error. A later fix replaces an earlier one. */
PRINTF_LIKE(2, 3) void advise(struct diagnostics *list, const char *format, ...);
/* The fix is a known word. Does nothing for NULL. */
void advise_word(struct diagnostics *list, const char *word);
/* Names the step in which it was met. Does nothing for NULL. */
void blame_step(struct diagnostics *list, const char *step);

void diagnostics_clear(struct diagnostics *list);
/* Prints and clears the list. Returns -1 if it held an error. */
int diagnostics_finish(struct diagnostics *list, struct buffer *out);
