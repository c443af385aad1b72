/* What the controller's files share. */
#pragma once

#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/link/protocol.h"
#include "runtime/model/model.h"

/* The steps of one job that an agent has been told about. */
struct briefing {
    int64_t job;
    struct idset steps;
    struct briefing *prev, *next;
};

struct agent_peer {
    struct controller *controller;
    struct link *link;
    struct node *node;
    struct briefing *briefings;
    int64_t uncredited; /* its output that clients have yet to deal with */
    struct agent_peer *prev, *next;
};

struct client {
    struct controller *controller;
    struct link *link;
    int64_t job; /* the one that it is attached to, or 0 */
    int notices; /* failures that it has been told of */
    struct client *prev, *next;
};

struct controller {
    struct model *model;
    struct agent_peer *agents;
    struct client *clients;
    struct event *decide;
    struct token secret; /* makes worlds' names unguessable */
    int64_t last_job;
};

/* Applies the event, and has the model's orders carried out once the messages in hand are dealt with. */
void controller_apply(struct controller *controller, const struct model_event *event);
void controller_wake(struct controller *controller);

void agents_start(struct controller *controller, const struct attempt *attempt);
void agents_send(struct controller *controller, const struct attempt *attempt, struct message *message);
/* Sends a copy to every agent that knows `message->job`. */
void agents_broadcast(struct controller *controller, const struct message *message);
void agents_forget(struct controller *controller, int64_t job);
void agents_credit(struct controller *controller, int64_t cost);
void agent_peer_destroy(struct agent_peer *peer);

/* Passes a message to the client that is attached to its job. Returns whether there is one. */
bool clients_forward(struct controller *controller, struct message *message);
void clients_tell_failure(struct controller *controller, const struct job *job, const char *text);
void clients_finish(struct controller *controller, const struct job *job);
void client_destroy(struct client *client);
