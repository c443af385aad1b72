/* Inside the model: licences that stay held after their attempt has ended, since a node that is only cut off
 * may still be running it. */
#pragma once

#include "runtime/model/model.h"

/* Adds an empty lien. */
struct lien *lien_create(struct model *model);
void lien_add_claim(struct lien *lien, struct claim claim);
void lien_destroy(struct model *model, struct lien *lien);

/* For an attempt that is ending: holds on to its licences, if it had work on a node that is not cleared. */
void liens_keep(struct model *model, const struct attempt *attempt);
void liens_clear_node(struct model *model, int64_t id);
bool liens_await(const struct model *model, int64_t id);
/* Whether some licence that the step lacks is under a lien. */
bool liens_delay(const struct step *step);
