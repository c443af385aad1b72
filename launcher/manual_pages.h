/* Makes a man page from a template in docs/man, which is roff. A line like @COMMANDS@ stands for what the
 * tables of commands, options or keys say. */
#pragma once

#include "runtime/base/error.h"

/* Prints the page. Fails on an unknown marker, and on a key with no default to show. */
int manual_fill(const char *template, struct error *error);
