/* Inside the model: an attempt's life. */
#pragma once

#include "runtime/model/model.h"

struct attempt *attempt_start(struct model *model, const struct order *order);
/* Has the attempt ended by `signal`, and its index become `outcome` unless it has failed.
 * Returns whether this is what stops it. */
bool attempt_stop(struct model *model, struct attempt *attempt, int signal, enum state outcome);
void attempt_kill_sent(struct model *model, struct attempt *attempt);
void attempt_end(struct model *model, struct attempt *attempt);
void attempt_destroy(struct model *model, struct attempt *attempt);
int attempt_live_tasks(const struct attempt *attempt);
