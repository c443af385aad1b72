/* Inside the model: ending work that has not finished, for a failure action, a cancellation or a signal. */
#pragma once

#include "runtime/model/model.h"

struct stop {
    int signal;
    enum state outcome;
    bool is_kill;                  /* for a failure, so that steps which need one will run */
    uint64_t stopped[STATE_COUNT]; /* counts the waiting and running indices that it has stopped */
};

/* `positions` is NULL for all. */
void stop_attempts(struct model *model, struct step *step, const struct idset *positions, struct stop *stop);
void stop_step(struct model *model, struct step *step, struct stop *stop);
/* For kill-job: spares the steps that need "failure" or "always". */
void stop_all_but_handlers(struct model *model, struct job *job, struct stop *stop);

void stop_for_signal(struct model *model, struct job *job, int signal);
/* `number` is a step's position, or NO_STEP for the whole job. `indices` is empty for all. */
void stop_for_cancel(struct model *model, struct job *job, int number, const struct idset *indices);
