/* Inside the controller: records for the store, and what waits for the disk. */
#pragma once

#include "runtime/controller/state.h"

void commits_start(struct controller *controller);
void commits_stop(struct controller *controller);
/* Has a commit follow, in a moment or at once. */
void commit_soon(struct controller *controller);
void commit_now(struct controller *controller);
/* Takes the tail of its message. */
void commit_then(struct controller *controller, struct sequel sequel);
/* Sends the answer once all so far is on disk, unless nothing can be written. Takes the tail. */
void commit_and_answer(struct client *client, struct message *answer);
/* Sends a SEQUEL_ANSWER's message now. */
void sequel_answer(const struct controller *controller, struct sequel *sequel);
void records_add(struct charge *charge, struct message *record);
/* Sends the store a request, after every record so far. Takes the tail. */
void store_ask(struct controller *controller, struct message *request);
