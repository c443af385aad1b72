/* Inside the model: which index starts next, and where.
 *
 * Steps take turns, one index each. When the step whose turn it is does not fit, younger work may overtake it
 * for as long as older work blocks it anyway. Once only overtakers stand in its way, what it lacks is held
 * for it. So gaps are filled, and wide work is delayed by one generation of small work at most. */
#pragma once

#include "runtime/model/model.h"

/* Gives ORDER_START, or ORDER_GIVE_UP for a step that services have shut out for good. */
bool schedule_next(const struct model *model, struct order *order);
