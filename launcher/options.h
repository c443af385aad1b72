/* Command-line options. One table for each group drives parsing, help, the man page and completion. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

/* Stores an option's values in `field`. The parser puts the option's name before any error. */
typedef int option_setter(void *field, char *const *values, struct error *error);

struct option_spec {
    const char *names;  /* separated by ", "; each is accepted with one dash or two */
    const char *values; /* a word for each value that it takes, or NULL; "[WORD]" is taken only if attached */
    const char *help;   /* NULL to leave it out of the help */
    option_setter *set;
    size_t offset;       /* of its field in the group's target */
    const char *instead; /* for another program's option, which is refused with this advice */
};

struct option_group {
    const char *title;
    const struct option_spec *options; /* ends with a zeroed one */
    void *target;
};

struct command_line {
    const char *command; /* "muster run" */
    const char *usage;   /* what follows that */
    const char *about;
    const char *example;
    const struct option_group *groups; /* ends with a zeroed one */
};

enum parse_result {
    PARSE_FAILED = -1, /* and the reason was printed */
    PARSE_GO_ON,
    PARSE_ANSWERED, /* help was printed */
};

/* Reads options up to the first other word, or past "--", and leaves `*cursor` there. */
enum parse_result options_parse(const struct command_line *line, char ***cursor, bool *saw_dashes);

/* Reads options wherever they stand, and from `least` to `most` other words into `operands`. */
enum parse_result options_parse_all(const struct command_line *line, char **arguments, const char **operands,
                                    int least, int most);

/* Prints a complaint about the command line, and where to find help. */
PRINTF_LIKE(2, 3) enum parse_result options_refuse(const struct command_line *line, const char *format, ...);

typedef void command_line_reader(const struct command_line *line, void *context);

/* Lends a command's line to `read`. The command is asked for its help, so it does nothing else. */
void options_inspect(int (*command)(char **arguments), command_line_reader *read, void *context);

/* The option that a word with a dash names, or NULL. `*attached` is the value within the word, or NULL. */
const struct option_spec *options_lookup(const struct command_line *line, char *word, char **attached);

/* Whether the option's value may be the next word, and need not be attached. */
bool option_takes_word(const struct option_spec *option);
/* Whether another word follows `first`, its first value. */
bool option_takes_second(const struct option_spec *option, const char *first);

/* The exit status for a result other than PARSE_GO_ON. */
int options_exit_status(enum parse_result result);

option_setter option_flag;     /* bool */
option_setter option_text;     /* const char *, borrowed from the command line */
option_setter option_list;     /* struct strings */
option_setter option_count;    /* int, at least 1 */
option_setter option_id;       /* int64_t, at least 0 */
option_setter option_duration; /* int64_t, in ms */
