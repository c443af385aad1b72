/* What follows from attempts' accounts: efficiencies, each step's summary, and the memory to ask for. */
#pragma once

#include "runtime/link/account.h"

#define SUGGESTED_MARGIN_PERCENT 25

/* How much of a reservation was used. It says nothing while `reserved` is 0. */
struct efficiency {
    double used;
    double reserved;
};

/* A zeroed one is empty. */
struct step_usage {
    int64_t attempts;
    int64_t running;
    int64_t out_of_memory;
    struct usage sum; /* but of the peaks, the highest */
    struct efficiency cpu;
    struct efficiency memory;
    int64_t memory_bytes; /* the largest reservation for a task */

    /* The most memory that has proved too little: for the index being added, and for those before it. */
    int64_t index;
    int64_t index_shortage_bytes;
    int64_t shortage_bytes;
};

struct efficiency account_cpu_efficiency(const struct account *account);
struct efficiency account_memory_efficiency(const struct account *account);

/* Accounts must come in the order of index and number. */
void step_usage_add(struct step_usage *step, const struct account *account);
/* Whether an index ran out of memory and has not succeeded since, so that its need is unknown. */
bool step_usage_is_short(const struct step_usage *step);
/* For each task; 0 if no memory was measured. */
int64_t step_usage_suggestion(const struct step_usage *step);
