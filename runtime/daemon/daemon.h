/* musterd's roles. Each returns an exit status. */
#pragma once

#include "runtime/daemon/setup.h"
#include "runtime/link/link.h"
#include "runtime/providers/burst.h"

/* An instance's keeper. `lifeline` is its socket to the command that started it. */
int instance_main(struct setup *setup, int lifeline);

/* One node, behind its keeper, or as many as the offer's `local_count`. */
int node_main(struct node_orders *orders, int64_t index);

/* Asks a provider, and writes the outcome for errands.h. */
int errand_main(enum burst_verb verb, struct burst_order *order);

/* These talk to their command over `link`, which they take. */

/* Answers questions about jobs in `state` that have no live owner. */
int reader_main(struct event_base *base, struct link *link, const char *state);

/* Stands for a controller on another machine, whose contact is in `folder`. */
int relay_main(struct event_base *base, struct link *link, const char *folder);

/* The same for the one that a ticket file names. */
int relay_by_ticket_main(struct event_base *base, struct link *link, const char *path);
