/* Feeds what commands and agents say to the model, and carries out its orders. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/topology/machine.h"

struct controller;

struct controller *controller_create(struct event_base *base);
void controller_destroy(struct controller *controller);

/* Each takes the link. `machine` must outlive the controller. */
void controller_add_node(struct controller *controller, struct link *link, int64_t id, const char *host,
                         const struct machine *machine);
void controller_add_client(struct controller *controller, struct link *link);
