/* The compact lists of hosts, and of counts for hosts, that Slurm and pdsh write. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

#define MOST_HOSTS 100000

/* Appends each name of a list such as "login,r02-[09-11],n[1-2]g[0,3]", in order, with any repeats. A number
 * is as wide as the first of its range. On failure some names may have been added. */
int hostlist_expand(const char *text, struct strings *names, struct error *error);

/* Appends each number of a list such as "4(x2),2" to an array, which the caller frees even on failure. */
int hostlist_counts(const char *text, int **counts, size_t *count, struct error *error);
