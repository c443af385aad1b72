/* The agent's side of one muster-pmix. */
#pragma once

#include "runtime/link/frame.h"
#include "runtime/wireup/protocol.h"
#include "runtime/wireup/world.h"

struct host;

/* The process first writes the topology file, and loads the PMIx server only once there is a client. */
struct host *host_start(struct world *world, struct error *error);
/* Takes NULL. */
void host_destroy(struct host *host);

/* Takes a PMIx client's socket, and relays it as soon as the server knows its world. */
void host_adopt(struct host *host, struct world *world, int fd);

/* Gives the server a copy of another node's message, as this type. */
void host_forward(struct host *host, enum server_message type, const struct message *message);

/* Hands on the reports that the server has already written. */
void host_poll(struct host *host);

/* Whether it has finished with the topology file. pmi_server_topology_ready() is called at that moment. */
bool host_has_described(const struct host *host);
