/* Inside the controller: from a submission to a running job. */
#pragma once

#include "runtime/controller/state.h"

void admission_submit(struct client *client, struct message *request);
/* The store's answer to RECORD_CLAIM or RECORD_BEGIN. */
void admission_hear(struct charge *charge, struct message *answer);
/* Has the store begin it, or with no store launches it. */
void admission_begin(struct charge *charge);
bool admission_replay(struct controller *controller, const struct message *entry);
/* Whether that job is about to be resumed. */
bool admission_is_claiming(const struct controller *controller, int64_t job);
void admission_destroy(struct admission *admission);
