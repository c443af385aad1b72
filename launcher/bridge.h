/* Makes a direct launch one slice of a larger world. It stands between the launch's own controller and the
 * instance where the slices meet, and outlasts a crash of either. */
#pragma once

#include "launcher/launch.h"
#include "launcher/session.h"

struct bridge;

/* Waits until all slices are there, and gives the launch's placed step its part in the plan. Says why if it
 * returns NULL. */
struct bridge *bridge_meet(struct session *own, struct launch *launch, const struct roster *roster);

struct companion bridge_companion(struct bridge *bridge);

/* Waits for the other slices, unless this one has failed. Takes the launch's exit status, and returns the
 * world's. */
int bridge_finish(struct bridge *bridge, int status);
