/* What a job would do on idle nodes, from the same functions that run it. */
#pragma once

#include "runtime/model/model.h"

struct step_forecast {
    const struct step *step;
    int stage;            /* 1 for a step that needs nothing, else one more than the latest that it needs */
    int64_t at_once;      /* how many of its indices can run together */
    struct layout layout; /* of its first index, with its nodes named; empty if its nodes have yet to join */
};

/* Returns one for each step, by stage and then as written. `job` is the model's only job, and has not
 * started. */
struct step_forecast *forecast_create(const struct model *model, const struct job *job);
void forecast_destroy(struct step_forecast *forecast, size_t count);
