/* One attempt's use of resources, beside what it had. */
#pragma once

#include "runtime/link/usage.h"
#include "runtime/model/holding.h"
#include "runtime/model/status.h"

struct account {
    int step; /* its position */
    int64_t index;
    int attempt;
    enum state state;

    /* What only the store knows. Format 1 has no times or nodes. */
    int64_t run;
    int exit_code;
    int64_t started_ms; /* as in a chronicle, or 0 */
    int64_t ended_ms;   /* likewise */
    int64_t node;       /* its first */
    struct idset other_nodes;

    /* Its figures. */
    char *cause;            /* see attempt_cause_name(); NULL while it runs */
    int tasks;              /* for which it reserves */
    struct holding holding; /* its last */
    struct usage usage;
    char *values; /* if it failed, the start of what lists gave its index; else NULL */
};

void account_transfer(struct wire *wire, struct account *account);
void account_transfer_figures(struct wire *wire, struct account *account);
void account_clear(struct account *account);
