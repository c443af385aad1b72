/* Inside the model: which index starts next, and where.
 *
 * Steps take turns, one index each. When the step whose turn it is does not fit, younger work may overtake it
 * for as long as older work blocks it anyway. Once only overtakers stand in its way, what it lacks is held
 * for it. So gaps are filled, and wide work is delayed by one generation of small work at most. */
#pragma once

#include "runtime/model/model.h"

/* Works out what each of the step's indices wants. Adds to `refusal` if no node could ever give that. */
void schedule_admit(const struct model *model, struct step *step, struct strings *refusal);

bool schedule_next(const struct model *model, struct order *order);
