/* Inside placement: which host each task goes to. */
#pragma once

#include "runtime/topology/site.h"

struct seating {
    struct place_request request; /* with what its options imply filled in; it owns nothing */
    struct site *sites;
    size_t site_count;
    struct seat *seats; /* in the order of dealing, program by program */
    size_t seat_count;
    int round;
};

/* Adds a seat for every task, and links each site's seats. */
int deal(struct seating *seating, const struct problem *problem, struct error *error);
