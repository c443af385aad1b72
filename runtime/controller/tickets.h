/* Inside the controller: the tickets that it has issued. */
#pragma once

#include "runtime/controller/state.h"

const struct ticket *tickets_find(const struct controller *controller, const char *name);
/* Whether its holder may come in: for the first time, or again after a crash. */
int tickets_check(const struct controller *controller, const char *name, bool has_joined,
                  struct error *error);
/* Whether another can be issued, and would be of use. */
int tickets_check_usable(const struct controller *controller, struct error *error);
void tickets_issue(struct controller *controller, char *name, char *group, int64_t expires);
/* Also drains its nodes. */
void tickets_revoke(struct controller *controller, const char *name);
void tickets_remove(struct controller *controller, const char *name);
bool peer_has_ticket(const struct agent_peer *peer, const char *name);
void tickets_serve(struct client *client, struct message *request);
bool tickets_apply(struct controller *controller, const struct message *entry);
void tickets_transfer(struct wire *wire, struct controller *controller);
void tickets_destroy(struct controller *controller);
