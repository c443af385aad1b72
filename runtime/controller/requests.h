/* Inside the controller: what commands ask. */
#pragma once

#include "runtime/controller/state.h"

void request_serve(struct client *client, struct message *request);
