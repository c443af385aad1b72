/* Shows a layout whose nodes are listed. `hosts` has one for each of its nodes, and `first_rank` is that of
 * its first task in the world. */
#pragma once

#include "runtime/topology/place.h"

/* A drawing for each task, on stderr. */
void bindings_draw(const struct layout *layout, const struct place_host *hosts, size_t first_rank);
/* These two print on stdout. */
void bindings_print_table(const struct layout *layout, const struct place_host *hosts, size_t first_rank);
void bindings_print_json(const struct layout *layout, const struct place_host *hosts, size_t first_rank);
