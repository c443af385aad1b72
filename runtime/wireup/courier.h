/* Messages of any length between the nodes of an attempt. A node is a position in the first world's layout.
 */
#pragma once

#include "runtime/link/frame.h"
#include "runtime/wireup/world.h"

/* In each, `value` is the asker's ticket, which its answer repeats. */
enum courier_message {
    COURIER_NAMES = LAST_LASTING_TYPE + 1, /* code: enum name_operation; tail: struct name_request */
    COURIER_NAMES_ANSWER,                  /* code: enum name_result; tail: strings */
    COURIER_MEET,                          /* as SERVER_MEET */
    COURIER_FETCH,                         /* as SERVER_FETCH */
    COURIER_PARCELS,                       /* answers the last two, as SERVER_PARCELS */
};

/* Leaves the tail with the caller. A message to this node is dealt with before this returns. */
void courier_send(struct world *first, int node, const struct message *message);

/* Drops the messages that have only partly arrived. */
void courier_clear(struct world *first);
