/* Signals by name. */
#pragma once

#include "runtime/base/units.h"

/* "SIGSEGV", or "signal 40" for one with no name. */
struct quantity signal_name(int number);

/* Reads "USR1", "SIGUSR1" or a number. */
int signal_parse(const char *text, int *number, struct error *error);
