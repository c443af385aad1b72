/* Placement: a pure function from hosts and a request to a layout. Tasks are dealt to hosts, mapped to each
 * host's objects, bound, given GPUs and ranked. */
#pragma once

#include "runtime/topology/layout.h"
#include "runtime/topology/request.h"

struct slots {
    int count;  /* 0 for as many tasks as fit */
    bool exact; /* holds even if that many tasks do not fit */
};

struct place_host {
    const char *name;
    const struct machine *machine;
    struct slots slots;
    const struct idset *cores; /* those that may be used, or NULL for all */
    const struct idset *gpus;  /* likewise */
    int most_tasks; /* that it takes when tasks outnumber the slots, while others have room; or 0 */
};

/* The tasks of one program. */
struct cohort {
    int tasks;        /* 0 for one in each free slot */
    const int *hosts; /* the positions of those that it may use, or NULL for all */
    size_t host_count;
};

struct problem {
    const struct place_request *request;
    const struct place_host *hosts;
    size_t host_count; /* at least 1 */
    const struct cohort *cohorts;
    size_t cohort_count;
};

/* Fills a zeroed layout, whose nodes are the hosts, or leaves it zeroed and says why not. Adds a line to
 * `notices`, which may be NULL, if tasks lose their binding although oversubscribing was not asked for. */
int place(const struct problem *problem, struct layout *layout, struct strings *notices, struct error *error);

/* Picks from the problem's one host just the cores and GPUs on which `place` will succeed, and adds them to
 * the two sets. The request gives the number of cores for each task. */
int place_choose(const struct problem *problem, struct idset *cores, struct idset *gpus, struct error *error);
