/* Inside the model: services hold their resources until their users end, so they could shut those out. */
#pragma once

#include "runtime/model/model.h"

/* Whether a service on these nodes would leave room for its own users and for those of the running ones. */
bool services_leave_room(const struct step *service, const struct choice *choice);
/* Whether a job may start its first service: the jobs that hold some must all be able to get the rest. */
bool services_admit(const struct model *model, const struct step *service);
/* The node on which a service must start again, since running users know it to be there; or NULL. */
struct node *services_home(const struct model *model, const struct step *service);

/* Whether nothing will change unless something starts. */
bool services_are_at_rest(const struct model *model);
/* For when they are at rest and nothing can start: a step that they have shut out for good, or NULL. */
struct step *services_find_victim(const struct model *model);
