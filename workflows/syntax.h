/* Explains libyaml's errors in terms of the slips that people make. */
#pragma once

#include <yaml.h>

#include "workflows/diagnostics.h"

#define QUOTE_IT "put the whole value in 'single quotes'"

struct position position_of_mark(yaml_mark_t mark, int file);

/* Adds the error at which `parser` stopped. */
void diagnose_syntax(struct diagnostics *list, int file, const yaml_parser_t *parser);
