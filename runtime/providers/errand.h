/* A command that is run to its end, within a time limit. What it leaves in the background is left alone. */
#pragma once

#include "runtime/base/buffer.h"
#include "runtime/base/strlist.h"

/* All but `argv` may be zero. */
struct errand {
    struct strings argv;
    struct strings env;   /* empty for this process's */
    struct buffer input;  /* its stdin */
    const char *log;      /* a file that gets its output, in place of `answer` */
    int64_t patience_ms;  /* 0 for half a minute */
    struct buffer answer; /* gets its stdout */
};

/* Returns its exit status, or -1 if it has none. With 0, `error` is untouched; otherwise it has the last that
 * the command said. */
int errand_run(struct errand *errand, struct error *error);
/* Runs and clears it. Returns 0 or -1. */
int errand_finish(struct errand *errand, struct error *error);
/* Appends it as a shell would take it, with its input. */
void errand_describe(const struct errand *errand, struct buffer *out);
void errand_clear(struct errand *errand);

/* Runs a command that should answer at once, and appends its stdout. Returns 0 or -1. */
int errand_ask(char *const *argv, struct buffer *answer, struct error *error);

/* Appends the last lines of a log as one printable line. A missing log has none. */
void errand_log_tail(const char *log, struct buffer *out);
/* Appends words, quoted for sh where they need it. */
void shell_words_append(const struct strings *words, struct buffer *out);
