/* Unix sockets between one user's processes. Their names are abstract, so they need no file system that can
 * hold a socket and leave nothing behind; anyone may connect to such a name, so both sides check the other's
 * uid. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/link/protocol.h"

/* Returns a non-blocking listener, or -1. */
int local_listen(const char *name, struct error *error);
/* Each returns -1 if there is no peer, or it is another user's. */
int local_accept(int listener);
int local_connect(const char *name);

/* Starts a zeroed request to the agent of the task that this process runs in, with that task's mark. The rest
 * of the tail is written to the result. */
struct wire task_request(struct message *request, enum message_type type);

/* Sends a hello and the request, whose tail it takes, and blocks until the peer answers or hangs up.
 * `answer` may be NULL, and must have no tail. Returns whether the request was delivered. */
bool local_ask(const char *name, struct message *request, struct message *answer);
