/* A direct launch's hosts and files, read, and its tasks placed on those hosts. */
#pragma once

#include "launcher/hosts.h"
#include "launcher/launch.h"

struct launch_map {
    struct hosts hosts;
    struct host_choice *choices; /* for each program */
    size_t program_count;
    struct place_host *places; /* for each node of the layout */
    struct layout layout;
    struct strings notices;
};

/* Fills a zeroed map, which the caller clears even on failure. Completes the launch's step, so that the
 * controller arrives at the same layout. Every host is taken to be like `machine`. */
int launch_map_create(struct launch_map *map, struct launch *launch, const struct machine *machine,
                      struct error *error);
void launch_map_clear(struct launch_map *map);
