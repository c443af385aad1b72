/* Inside the model: which index starts next, and where.
 *
 * The oldest job comes first, and its steps take turns, one index each, the widest first of those that become
 * ready together. When the step whose turn it is does not fit, younger work may overtake it for as long as
 * older work blocks it anyway. Once only overtakers stand in its way on enough nodes, what it needs of those
 * nodes is held for it. So gaps are filled, and wide work is delayed by one generation of small work at most.
 */
#pragma once

#include "runtime/model/model.h"

/* Gives ORDER_START, or ORDER_GIVE_UP for a step that can never start. */
bool schedule_next(const struct model *model, struct order *order);
