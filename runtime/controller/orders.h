/* Inside the controller: carrying out the model's orders. */
#pragma once

#include "runtime/controller/state.h"

void orders_carry_out(struct controller *controller, struct order *order);
bool orders_replay(struct controller *controller, const struct message *entry);
/* To the one peer, or with NULL to every node of the attempt. */
void orders_send_start(struct controller *controller, const struct attempt *attempt, struct agent_peer *only);
/* To each node on which it has not ended. Takes the tail. */
void orders_send(struct controller *controller, const struct attempt *attempt, struct message *message);
void orders_end_part(struct controller *controller, struct attempt *attempt, struct node *node,
                     const struct message *report, struct order *abandon);
/* Has the node give them back, if there are any. */
void orders_recall_followers(const struct controller *controller);
