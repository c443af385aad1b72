/* Runs one node's tasks, as the controller orders. It reaps every child of its process, and so must be the
 * only thing there that starts any. SIGCHLD and SIGPIPE must be blocked in all threads. */
#pragma once

#include "runtime/base/scratch.h"
#include "runtime/link/link.h"

struct agent;

/* Takes the link to the controller, also on failure. `scratch` must outlive the agent. */
struct agent *agent_create(struct event_base *base, struct link *link, int64_t node_id,
                           const struct scratch *scratch, struct error *error);

/* Kills, at once, whatever still runs. Takes NULL. */
void agent_destroy(struct agent *agent);
