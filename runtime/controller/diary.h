/* Inside the controller: writing the journal. */
#pragma once

#include "runtime/controller/state.h"

void diary_note(struct controller *controller, const struct message *entry);
/* Call before anything that follows from the noted entries can leave the process. */
void diary_flush(struct controller *controller);
/* For a new instance, and after a replay. */
void diary_start(struct controller *controller);
void diary_resume(struct controller *controller);
/* Around each commit. The first fills its message. */
void diary_commit(struct controller *controller, struct message *commit);
void diary_committed(struct controller *controller);
