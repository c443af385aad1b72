/* Inside the controller: its links to commands. */
#pragma once

#include "runtime/controller/state.h"

struct client *client_find(const struct controller *controller, int64_t number);
/* Returns its link, which no longer has a handler. */
struct link *client_dissolve(struct client *client);
void client_drop(struct client *client);
void clients_take_up_deferred(struct controller *controller);
void clients_destroy(struct controller *controller);
