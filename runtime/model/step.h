/* Inside the model: the one place where an index changes state. */
#pragma once

#include "runtime/model/model.h"

/* `past` may be NULL. */
void step_init(struct step *step, struct job *job, int number, const struct step_history *past);
void step_clear(struct step *step);

/* Gives the step its indices, of which those in its past are done and the rest wait. */
void step_number(struct step *step, const struct idset *indices);

/* Works out what an attempt needs after so many that ran out of memory. */
void step_aim(struct step *step, int rung);
/* That number, for the attempt that starts next. */
int step_next_rung(const struct step *step);

/* Has model_settle() look at the step again. Every change to a step calls for this. */
void step_touch(struct model *model, struct step *step);

/* Moves one position between states. */
void step_move(struct step *step, int64_t position, enum state from, enum state to);
/* Moves the waiting indices among `positions`, or with NULL all, to `to`. Returns how many. */
uint64_t step_drop_waiting(struct step *step, const struct idset *positions, enum state to);

/* Has a waiting position tried again once `due_ms` has come. */
void step_add_retry(struct step *step, struct retry retry);
bool step_has_startable(const struct model *model, const struct step *step);
/* Takes the position that starts next: a retry that is due, else the lowest fresh one. */
struct retry step_take_startable(const struct model *model, struct step *step);

/* Whether it has tasks, and enough for its nodes. */
bool step_is_sound(const struct step *step);
bool step_has(const struct step *step, enum state state);
bool step_index_is(const struct step *step, int64_t index, enum state state);
enum state step_state(const struct step *step);
/* The step that its need number `need` names. */
struct step *step_needed(const struct step *step, size_t need);
