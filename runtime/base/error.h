/* A failure travels upwards as text; the layer that decides prints it, once. */
#pragma once

#include "runtime/base/alloc.h"

/* The exit status for Muster's own errors: bad usage, a bad file, a refusal. */
#define EXIT_MUSTER 125

struct error {
    char text[1024];
};

PRINTF_LIKE(2, 3) void error_format(struct error *error, const char *format, ...);

/* Sets the text and yields -1, for `return error_set(...)`. The old text may be one of the arguments. */
#define error_set(...) (error_format(__VA_ARGS__), -1)

/* Writes "muster: ..." and a newline to stderr. It may block, so an event loop never calls it. */
PRINTF_LIKE(1, 2) void say(const char *format, ...);
