/* What a node tells each controller that it meets. */
#pragma once

#include "runtime/model/node_facts.h"

/* Incarnations that differ only in these bits are one process's. */
#define REJOIN_BITS 16

struct known_run {
    int64_t job;
    int64_t run;
};

struct application {
    struct node_facts facts; /* but `ends_ms` counts from now */
    int64_t offset;          /* that its id was counted from, or -1 */
    bool is_member;          /* it has been welcomed before */
    bool succeeds;           /* it knows that no earlier agent with its id lives on its host */
    char *unfitness;         /* why one of the first nodes cannot do as the settings ask, or NULL */
                             /* The attempts that it was told to start, but for those whose end is stored. */
    struct idset serials;
    struct known_run *runs;
    size_t run_count;
};

void application_transfer(struct wire *wire, struct application *application);
void application_clear(struct application *application);
