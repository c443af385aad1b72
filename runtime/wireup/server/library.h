/* Starts the OpenPMIx server and makes worlds known to it. Any failure ends the process. */
#pragma once

#include "runtime/wireup/protocol.h"
#include "runtime/wireup/server/hardware.h"

/* Call while the process has one thread. */
void library_start(const struct server_setup *setup, const struct hardware *hardware);

/* Once this returns, the world's local ranks may connect. One that is not here needs no `hardware`. */
void library_add_world(const struct hosted_world *world, const struct hardware *hardware);

/* Adds the variables that libpmix would give the world's first local rank, and returns the port in them. */
int library_client_environment(const struct hosted_world *world, struct strings *env);
