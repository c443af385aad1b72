/* What the controller's files share. */
#pragma once

#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/link/logs.h"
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
    int64_t uncredited; /* its share of the controller's */
    struct agent_peer *prev, *next;
};

struct client {
    struct controller *controller;
    struct link *link;
    int64_t number;
    bool is_foreign; /* it speaks another version of the protocol */
    bool awaits_end;
    struct client *prev, *next;
};

struct controller {
    struct event_base *base;
    struct model *model;
    struct agent_peer *agents;
    struct event *decide;
    struct token secret;       /* makes worlds' names unguessable */
    struct job_status outcome; /* once the job has ended */

    struct client *clients;
    int64_t last_client;
    struct client *attached; /* or NULL */
    int notices;             /* failures that it has been told of */

    struct link *store; /* or NULL */
    struct message batch;
    struct event *batch_due;
    char *store_failure;

    /* Costs of output. Agents get credit for what neither the attached command nor the store holds any more.
     */
    int64_t uncredited;
    int64_t client_holds;
    int64_t store_holds;
};

/* Applies the event, and has the model's orders carried out once the messages in hand are dealt with. */
void controller_apply(struct controller *controller, const struct model_event *event);
/* Tells the model the time. */
void controller_tick(struct controller *controller);

void agents_start(struct controller *controller, const struct attempt *attempt);
void agents_send(struct controller *controller, const struct attempt *attempt, struct message *message);
/* Sends a copy to every agent that knows `message->job`. */
void agents_broadcast(struct controller *controller, const struct message *message);
void agents_forget(struct controller *controller, int64_t job);
void agents_credit(struct controller *controller);
void agent_peer_destroy(struct agent_peer *peer);

struct client *client_find(const struct controller *controller, int64_t number);
/* These three reach the attached command. The first returns whether there is one. */
bool clients_forward(struct controller *controller, struct message *message);
void clients_tell(struct controller *controller, const char *text);
void clients_tell_failure(struct controller *controller, const char *text);
/* Sends the outcome to those that wait for it. */
void clients_finish(struct controller *controller);
void clients_destroy(struct controller *controller);

void records_add(struct controller *controller, const struct message *record);
void records_attempt(struct controller *controller, const struct attempt *attempt, enum state state);
void records_step(struct controller *controller, const struct step *step);
/* Sends the store a request, after every record so far. Takes the tail. */
void records_ask(struct controller *controller, struct message *request);
/* Sends the answer once every record so far is on disk. Takes the tail. */
void records_answer(struct client *client, struct message *answer);
/* Stores the outcome, and then has it sent. */
void records_finish(struct controller *controller);
