/* musterd's roles. Each talks to the command that started it over `link`, which it takes, and returns an
 * exit status. */
#pragma once

#include "runtime/keeper/keeper.h"
#include "runtime/link/link.h"

/* Runs the job that the command submits: a controller, an agent and a store, which end with it. */
int instance_main(struct event_base *base, struct link *link, const struct keeper_ward *ward);

/* Answers questions about jobs in `state` that have no live owner. */
int reader_main(struct event_base *base, struct link *link, const char *state);
