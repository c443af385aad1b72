/* Inside the controller: a live instance's settings. */
#pragma once

#include "runtime/controller/state.h"

void configure_serve(struct client *client, struct message *request);
