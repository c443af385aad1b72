/* Shows a layout whose nodes are listed. `hosts` has one for each of its nodes. */
#pragma once

#include "runtime/topology/place.h"

/* A drawing for each task, on stderr. */
void bindings_draw(const struct layout *layout, const struct place_host *hosts);
/* These two print on stdout. */
void bindings_print_table(const struct layout *layout, const struct place_host *hosts);
void bindings_print_json(const struct layout *layout, const struct place_host *hosts);
