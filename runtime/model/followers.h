/* Followers: next attempts that a node is given ahead of time, to start in the place of any attempt of their
 * step that has just succeeded. Until then their indices are waiting, and they hold nothing. */
#pragma once

#include "runtime/model/model.h"

/* The step that should have another, or NULL. */
struct step *followers_wanted(const struct model *model);
void follower_create(struct model *model, struct step *step);
/* Ends the part, and gives its place to the first follower. */
void follower_take_over(struct model *model, struct part *part);
/* Those up to this serial will not start. */
void followers_drop(struct model *model, int64_t serial);
void followers_transfer(struct wire *wire, struct model *model);
