/* What a report's page is made from. Each part takes the attempts one by one, and keeps and prints a bounded
 * amount, so that the page stays under 2 MB whatever the job. */
#pragma once

#include "launcher/report_html.h"
#include "launcher/session.h"
#include "launcher/usage_figures.h"
#include "runtime/link/chronicle.h"

struct report {
    struct job_status status;
    struct chronicle chronicle;
    bool is_live;
    struct step_usage *steps; /* one for each of the status's */
    struct step_usage all;
    struct timeline *timeline;
    struct failures *failures;
};

/* report_page.c */
void report_print(const struct report *report, struct buffer *out);
/* Adds a step's indices to the counts by state, which stop at the most that they can hold. */
void progress_add_step(struct progress *progress, const struct step_status *step);

/* report_graph.c */
void graph_print(const struct report *report, struct buffer *out);

/* report_use.c */
void use_print(const struct report *report, struct buffer *out);

/* report_failures.c */
struct failures *failures_create(const struct job_status *status);
void failures_destroy(struct failures *failures);
/* Accounts come as from usage_walk(). */
void failures_add(struct failures *failures, const struct account *account);
/* After the last account: chooses the attempts to show, and fetches the end of their output. */
void failures_finish(struct failures *failures, struct session *session);
void failures_print(const struct failures *failures, const struct report *report, struct buffer *out);
/* "exited with status 3", "timed out" and so on. */
struct quantity failure_reason(const struct account *account);
