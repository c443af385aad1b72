/* Has providers' commands run for a controller, each by a "musterd errand" of its own, since they block. */
#pragma once

#include <event2/event.h>

#include "runtime/providers/burst.h"

typedef void errand_callback(void *context, int64_t token, enum burst_result result, const char *text);

struct errands {
    struct event_base *base;
    errand_callback *done; /* called from the loop */
    void *context;
    struct errand *running;
};

void errands_start(struct errands *errands, enum burst_verb verb, const struct burst_order *order,
                   int64_t token);
/* Those that are running go on unheard. */
void errands_abandon(struct errands *errands);
