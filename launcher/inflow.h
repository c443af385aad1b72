/* Puts the output of a job's nodes into one stream. It drops what a node sends again after a controller's
 * crash, keeps other nodes out of a long line that comes in pieces, and counts what to credit. */
#pragma once

#include "runtime/link/link.h"

struct inflow;

/* May take the tail. */
typedef void inflow_shower(void *context, struct message *output);

struct inflow *inflow_create(struct event_base *base, inflow_shower *show, void *context);
void inflow_destroy(struct inflow *inflow);

/* Takes a MESSAGE_OUTPUT, and may take its tail. */
void inflow_add(struct inflow *inflow, struct message *output);
/* Shows all that is held back. */
void inflow_flush(struct inflow *inflow);

/* Sends the credits that are due. With `link` NULL, there is no room for more output yet. */
void inflow_credit(struct inflow *inflow, struct link *link);
