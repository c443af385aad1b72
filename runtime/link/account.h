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
    char *cause;            /* see attempt_cause_name(); NULL while it runs */
    int tasks;              /* for which it reserves */
    struct holding holding; /* its last */
    struct usage usage;
};

void account_transfer(struct wire *wire, struct account *account);
/* Only what follows `state`. */
void account_transfer_figures(struct wire *wire, struct account *account);
