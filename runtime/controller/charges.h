/* Inside the controller: a job's way from its launch to being forgotten. */
#pragma once

#include "runtime/controller/state.h"

struct charge *charge_create(struct controller *controller, int64_t token);
void charge_name(struct charge *charge, int64_t id);
void charge_destroy(struct charge *charge);
struct charge *charge_find(const struct controller *controller, int64_t id);
struct charge *charge_by_token(const struct controller *controller, int64_t token);
void charge_enact(const struct charge *charge, int type, int code);
bool charges_apply(struct controller *controller, const struct message *entry);
/* For a controller that is behind. A direct launch that it has as waiting may have run, read its input and
 * ended, and must not run again. */
void charges_stop_doubtful(struct controller *controller);
/* These reach an attached submitter, now or when it is back. The first takes the tail. */
void charge_send(struct charge *charge, struct message *message);
void charge_tell(struct charge *charge, const char *text);
void charges_tell(struct controller *controller, const char *text);
void charge_stop(struct charge *charge, int signal);
void charge_lose_store(struct charge *charge, const char *why);
/* Moves it towards its end, as far as it can go. May destroy it. */
void charge_review(struct charge *charge);
void charges_review(struct controller *controller);
/* While shutting down: once all jobs have ended, commands that are absent or suspended get a moment to hear
 * that. */
void charges_call_last(struct controller *controller);
bool charge_outcome_is_public(const struct charge *charge);
