/* Inside the controller: a job's output and input, node by node. */
#pragma once

#include "runtime/controller/state.h"

struct visit *visit_find(const struct agent_peer *peer, int64_t job);
struct visit *visit_of(struct agent_peer *peer, struct charge *charge);
void visit_destroy(struct visit *visit);
/* To every node that knows the job. Takes the tail. */
void visits_send(const struct charge *charge, struct message *message);
void visit_output(struct agent_peer *peer, struct message *message);
void visit_credit(struct visit *visit);
/* Keeps an attached command that is suspended or stalled from holding up a cancel or a stop. Call it
 * whenever that may have come about. */
void visits_watch_submitter(struct charge *charge);
void visit_input_wanted(struct agent_peer *peer, const struct message *message);
void visits_ask_for_input(struct charge *charge);
void visits_input(struct charge *charge, struct message *piece);
