/* Starts an allocation's agents through ssh, srun or their like, and stays with those commands.
 *
 * Each host runs "musterd node [INDEX]", at the path that it has here. That reads `orders` on its stdin, so
 * that no secret is in a command line or an environment, and prints JOINED_LINE once it is a node. */
#pragma once

#include "runtime/providers/allocation.h"

#define JOINED_LINE "muster: joined\n"

/* Gets a line for each host that failed to join, with what its command said. */
typedef void starter_complaint(void *context, const struct strings *lines);

/* For PROVIDER_SHELL (but not its local host), PROVIDER_SLURM and PROVIDER_FLUX. It needs a process of its
 * own, and returns when every command has ended. `complain` is called at most once. SIGTERM ends the
 * commands. */
void starter_run(const struct allocation *allocation, const struct buffer *orders,
                 starter_complaint *complain, void *context);
/* The same, but gives up when no host has joined for `patience_ms`, in place of a minute. */
void starter_run_within(int64_t patience_ms, const struct allocation *allocation, const struct buffer *orders,
                        starter_complaint *complain, void *context);
