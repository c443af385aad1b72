/* What a node offers. */
#pragma once

#include "runtime/model/spec.h"

struct offer {
    int cores;            /* 0 for all that there are */
    int64_t memory_bytes; /* likewise */
    int most_cores;       /* caps those that there are, unless it is 0 */
    enum detail detail;
    bool counts_memory; /* otherwise none is offered, unless `memory_bytes` says so */
    struct strings env; /* entries that override this process's own, for the visibility of GPUs */
    int local_index;    /* among --local-nodes */
    int local_count;    /* 0 without those */
};

/* Has the machine looked at as closely as the job needs, or with NULL as any job might. */
void offer_suit(struct offer *offer, const struct job_spec *job);
void offer_transfer(struct wire *wire, struct offer *offer);
void offer_clear(struct offer *offer);

/* This machine, or the one that `topology` describes. Local nodes get cores of their own if there are enough
 * for all of them, and are otherwise unbound. They split the memory, and the first has the GPUs. */
struct machine *offer_machine(const struct offer *offer, const char *topology, struct error *error);
