/* Inside the model: finds, before any of them runs, indices whose list would have them share an output file.
 */
#pragma once

#include "runtime/model/model.h"

/* The step is numbered, and its lists are read. A name that depends on anything but those is left to the
 * agent. */
int clashes_check(const struct step *step, struct error *error);
