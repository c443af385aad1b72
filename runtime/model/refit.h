/* Inside the model: what a resize changes, once it is known to fit. */
#pragma once

#include "runtime/model/model.h"

/* Whether the part takes part in a resize. */
bool refit_concerns(const struct part *part);
/* What the part would have booked with that holding. Tasks that are over their reservation use no less for a
 * change in it. */
struct amounts refit_footprint(const struct part *part, const struct holding *holding);

/* Changes only the step's own values. Every pool that the resize names exists. */
void refit_step(struct step *step, const struct resize *resize);
void refit_all(struct model *model, const struct resize *resize, const struct bill *bill);
int refit_node(struct model *model, const struct resize *resize, struct error *error);
