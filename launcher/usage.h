/* The forms in which `muster usage` prints. */
#pragma once

#include "launcher/table.h"
#include "launcher/usage_figures.h"

struct usage_report {
    struct job_status status;
    struct step_usage *steps; /* one for each of the status's */
    int64_t count;            /* of the attempts so far */
    struct table cells;       /* of a table, which is printed at the end */
};

struct usage_form {
    void (*add)(struct usage_report *report, const struct account *account);
    void (*finish)(struct usage_report *report);
};

extern const struct usage_form usage_as_table;
extern const struct usage_form usage_as_json;
extern const struct usage_form usage_as_csv;
