/* A direct launch's hosts and files, read, and its tasks placed on those hosts. */
#pragma once

#include "launcher/hosts.h"
#include "launcher/launch.h"
#include "runtime/link/roster.h"

/* Starts zeroed, and is cleared whatever fails. */
struct launch_map {
    struct allocation allocation; /* where the launch needs nodes */

    struct layout layout;      /* over every host of the launch, even those that got no task */
    struct place_host *places; /* for each node of that; they borrow from the roster or machine */
    struct strings notices;

    struct hosts hosts;
    size_t used;                 /* the first so many of them */
    struct host_choice *choices; /* for each program */
    size_t program_count;
};

/* Reads the launch's host lists and files, and fills the allocation. */
int launch_map_gather(struct launch_map *map, struct launch *launch, struct error *error);

/* Places the tasks, and gives the launch's step its layout and cores. The roster's node with id N is host N
 * of the allocation. If nothing was gathered, the launch has all of the roster's nodes that are up. */
int launch_map_place(struct launch_map *map, struct launch *launch, const struct roster *roster,
                     struct error *error);
/* The same, after gathering, as if every host were like `machine`. */
int launch_map_place_alike(struct launch_map *map, struct launch *launch, const struct machine *machine,
                           struct error *error);
void launch_map_clear(struct launch_map *map);

/* Whether it has a host list, a host file or a rank file. */
bool launch_names_hosts(const struct launch *launch);

/* Makes the launch's step one that reserves cores among other jobs, if it can be said that way and fits the
 * idle nodes. Otherwise changes nothing, and the launch must be placed. */
bool launch_shape_to_reserve(struct launch *launch, const struct roster *roster);
