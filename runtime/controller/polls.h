/* Inside the controller: a question to some nodes, and the wait for their answers. Nothing of it is in the
 * journal, since whoever wanted to know asks again after a crash. */
#pragma once

#include "runtime/controller/state.h"

struct poll_handler {
    /* May be NULL, and then the first answer that is not empty becomes the failure, with its node's name. */
    void (*hear)(void *context, const struct agent_peer *peer, const struct message *answer);
    /* Called once, from the loop. `failure` is NULL if there was none. `is_whole` says that each node has
     * answered or been lost. With `controller` NULL it is only to free the context. */
    void (*done)(struct controller *controller, void *context, const char *failure, bool is_whole);
};

/* Asks the nodes with these ids, of which those that are lost are passed over. */
void poll_start(struct controller *controller, const struct idset *ids, const struct message *question,
                int64_t patience_ms, const struct poll_handler *handler, void *context);
void polls_hear(const struct agent_peer *peer, const struct message *answer);
/* For a node that will never answer. */
void polls_pass_over(const struct agent_peer *peer);
void polls_destroy(struct controller *controller);
