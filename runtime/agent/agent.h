/* Runs one node's tasks, as the controller orders. It reaps every child of its process, and so must be the
 * only thing there that starts any. SIGCHLD and SIGPIPE must be blocked in all threads. */
#pragma once

#include "runtime/base/scratch.h"
#include "runtime/link/link.h"
#include "runtime/model/gatherer.h"

struct agent;

enum whereabouts {
    AGENT_IN_COMMAND, /* in the launch's own process, whose stdin a task may simply inherit */
    AGENT_APART,
    AGENT_AWAY, /* on another machine than the command, so what says where a task is comes from its own
                   environment */
};

/* Takes the link to the controller, also on failure. `scratch` must outlive the agent. */
struct agent *agent_create(struct event_base *base, struct link *link, enum whereabouts whereabouts,
                           const struct scratch *scratch, struct error *error);

/* Kills, at once, whatever still runs. Takes NULL. */
void agent_destroy(struct agent *agent);

/* Says why not, if it cannot use that gatherer. */
int agent_check_gatherer(struct agent *agent, enum gatherer gatherer, struct error *error);
