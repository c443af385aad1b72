/* Inside the model: an attempt's life. */
#pragma once

#include "runtime/model/model.h"

/* Adds an attempt with its step's holding and licences, and whose parts have ended and have no node. */
struct attempt *attempt_create(struct step *step, int64_t serial, size_t part_count, bool overtook);
/* For a part whose grant has been filled in: takes that, unless the part has ended. */
void part_enter(struct part *part, bool has_ended);
/* Takes its licences, or with `times` -1 gives them back. */
void attempt_book_claims(const struct attempt *attempt, int times);

struct attempt *attempt_start(struct model *model, const struct order *order);
/* Has the attempt ended by `signal`, and its index become `outcome` unless it has failed.
 * Returns whether this is what stops it. */
bool attempt_stop(struct model *model, struct attempt *attempt, int signal, enum state outcome);
void attempt_kill_sent(struct model *model, struct attempt *attempt);
/* A batch step's other parts hold their nodes until they are told that the script has ended. */
void attempt_review_batch(struct model *model, struct attempt *attempt);

/* The attempt ends, and is destroyed, with its last part. */
void part_end(struct model *model, struct part *part);
void part_measure(struct part *part, int64_t excess_bytes);
void part_lose(struct model *model, struct part *part);
void attempt_destroy(struct model *model, struct attempt *attempt);
