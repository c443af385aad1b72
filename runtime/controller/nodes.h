/* Inside the controller: nodes that come, are lost or leave. */
#pragma once

#include "runtime/controller/state.h"

struct agent_peer *peer_create(struct controller *controller, struct node *node);
void peer_destroy(struct agent_peer *peer);
struct agent_peer *peer_find(const struct controller *controller, int64_t id);
struct agent_peer *peer_by_incarnation(const struct controller *controller, int64_t incarnation);
/* Takes the tail. Keeps the message for one that is not back yet. */
void peer_send(struct agent_peer *peer, struct message *message);
void peer_welcome(struct agent_peer *peer, bool answers_termination);
void peer_lose(struct agent_peer *peer, int signal);
void peer_dismiss(struct agent_peer *peer);
void peer_terminated(struct agent_peer *peer);
void peer_drain(const struct agent_peer *peer);
void nodes_prepare_dismissals(struct controller *controller);
/* For a job that is being killed, and must not wait out a silent node. */
void nodes_hurry(const struct controller *controller);
void peer_await_clearing(struct agent_peer *peer);
void nodes_farewell(struct controller *controller, int64_t incarnation);
bool nodes_apply(struct controller *controller, const struct message *entry);
void nodes_send_roster(struct client *client);
