/* Stands between an agent and one controller after another. It keeps what the agent has said until a
 * controller has stored it, says it again to each new one, and drops what a new one repeats. So the agent
 * never notices a crash. */
#pragma once

#include "runtime/link/application.h"
#include "runtime/link/protocol.h"
#include "runtime/model/settings.h"

struct uplink;

enum parting {
    PARTING_DISMISSED, /* it was told to leave, and its tasks have gone */
    PARTING_GIVEN_UP,  /* likewise, but it may join again as a new incarnation */
    PARTING_REFUSED,
};

/* Neither may destroy the uplink. */
struct uplink_handler {
    void (*welcomed)(void *context, int64_t id, const struct timing *timing);
    /* `reasons` is empty unless it was refused. */
    void (*parted)(void *context, enum parting parting, const struct strings *reasons);
};

/* Borrows `facts`, and sets their id once there is one. `offset` and `succeeds` are as in an application.
 * Sets `*agent_end` to the link for the agent. */
struct uplink *uplink_create(struct event_base *base, struct node_facts *facts, int64_t offset, bool succeeds,
                             struct link **agent_end, const struct uplink_handler *handler, void *context);
/* Takes NULL. */
void uplink_destroy(struct uplink *uplink);

/* Has it say, when it applies, that the node cannot do as the settings ask. */
void uplink_confess(struct uplink *uplink, const char *unfitness);

/* Takes a link to a controller, and destroys it when it closes. */
void uplink_connect(struct uplink *uplink, struct link *link);

/* For a signal to end. The controller decides whether that is this node's loss, or the end of all.
 * Returns false if it has been asked already. */
bool uplink_terminate(struct uplink *uplink);
/* Has the agent end its tasks with this signal, as if it had been told to leave. */
void uplink_leave(struct uplink *uplink, int signal);
