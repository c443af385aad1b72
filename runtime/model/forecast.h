/* What a job would do on idle nodes, from the same functions that run it. */
#pragma once

#include "runtime/model/model.h"

struct step_forecast {
    const struct step *step;
    int stage;            /* 1 for a step that needs nothing, else one more than the latest that it needs */
    int64_t at_once;      /* how many of its indices can run together */
    struct layout layout; /* of its first index, with its nodes named; empty if its nodes have yet to join */
};

typedef void forecast_visitor(void *context, const struct step_forecast *forecast);

/* Visits each step, by stage and then as written. `job` is the model's only job, and has not started. */
void forecast_job(const struct model *model, const struct job *job, forecast_visitor *visit, void *context);
