/* Splits an unfinished command line as a shell would, but expands only a leading "~/", and runs nothing. */
#pragma once

#include "runtime/base/strlist.h"

/* Adds at least one word. The last is the one being typed: it may be empty, or inside an open quote. */
void shell_words_split(struct strings *words, const char *line);
