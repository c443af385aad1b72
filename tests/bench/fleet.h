/* Nodes that start nothing, as the root of the tree sees real ones: each of its children is one TLS
 * connection, which carries the sessions of a whole subtree. One process plays them all, and nothing below
 * that level. */
#pragma once

#include "runtime/link/contact.h"
#include "runtime/link/protocol.h"

struct puppet;

struct fleet_plan {
    int nodes;
    int cores; /* of each */
    /* Gets each message for a node, but none of the tail, which is only measured. */
    void (*hear)(struct puppet *node, const struct message *message, size_t tail_length);
    /* The head has answered fleet_cue(). */
    void (*resume)(void);
};

/* Exits once the head has gone. `cues` is a socket to it. */
_Noreturn void fleet_main(const struct fleet_plan *plan, const struct contact *contact, int cues);

struct puppet *fleet_node(int id);
/* Tells the head that a phase is over. */
void fleet_cue(void);

/* Takes the tail. */
void puppet_send(struct puppet *node, struct message *message);
/* Reports, as an agent would, that its ranks from 0 to `tasks` - 1 have exited with 0, and what they used. */
void puppet_end_attempt(struct puppet *node, int64_t serial, int tasks);
