/* Feeds what commands and agents say to the model, records it, and carries out the model's orders.
 * A controller runs one job. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/history.h"
#include "runtime/model/status.h"

struct controller;
struct client;

struct controller *controller_create(struct event_base *base);
/* Waits for its last messages to leave. Takes NULL. */
void controller_destroy(struct controller *controller);

/* Each takes the link. `machine` must outlive the controller. */
void controller_add_node(struct controller *controller, struct link *link, int64_t id, const char *host,
                         const struct machine *machine);
struct client *controller_add_client(struct controller *controller, struct link *link);
/* With a store, the controller breaks the loop once its job's end is on disk. */
void controller_use_store(struct controller *controller, struct link *link);
void controller_leave_store(struct controller *controller);

/* Takes the contents of `spec`, and returns where they now are; or NULL, with the reasons in `refusal`.
 * `history` may be NULL. Call controller_launch(), or destroy the controller, before the loop next runs. */
const struct job_spec *controller_admit(struct controller *controller, struct job_spec *spec,
                                        const struct history *history, struct strings *refusal);
/* An `attached` submitter gets the job's output, and takes the job with it if it goes. Any other is told once
 * the job is on disk. */
void controller_launch(struct controller *controller, int64_t id, struct client *submitter, bool attached);

/* Fills a zeroed status for the admitted job. */
void controller_report(const struct controller *controller, struct job_status *status);
/* As EVENT_STOP_JOB. */
void controller_stop(struct controller *controller, int signal);
