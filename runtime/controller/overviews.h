/* What a live view is told, and the pace of each step, from which it gets rates and times left. */
#pragma once

#include "runtime/controller/state.h"

/* Call as an index of the step is about to start. */
void overview_note_start(struct step *step, int64_t ms);

/* Answers a MESSAGE_STATUS that asks for an overview of something live. Returns false for any other. */
bool overview_serve(struct client *client, const struct message *message);
