/* Inside the controller: where the slices of a world meet. */
#pragma once

#include "runtime/controller/state.h"

void meetings_serve(struct client *client, struct message *message);
void meetings_leave(struct attendee *attendee);
