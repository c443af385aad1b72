/* The state folder. Each job has a folder of its own, jobs/ID, so runs share nothing but the choice of an id.
 */
#pragma once

#include "runtime/base/idset.h"

/* Refuses a state folder that another user owns. With `make`, makes a missing one, and makes it private. */
int state_check(const char *state, bool make, struct error *error);

/* The path of a job's folder, to free. */
NEVER_NULL char *state_job_folder(const char *state, int64_t job);

/* Makes the folder of a new job, and returns its id or -1. */
int64_t state_claim_job(const char *state, struct error *error);

/* A job exists once it has a key, which says what was run: "run --continue" looks for its own. */
int state_publish_job(const char *state, int64_t job, const char *key, struct error *error);
/* Of several published jobs that were started at once to continue `key`, lets one go on, and refuses the
 * others. */
int state_elect_job(const char *state, int64_t job, const char *key, struct error *error);
/* With a NULL key, any will do. */
bool state_has_job(const char *state, int64_t job, const char *key);

/* Fills the empty set with the ids of all jobs. */
void state_list_jobs(const char *state, struct idset *jobs);
/* The newest job with this key, which may be NULL, or 0. */
int64_t state_newest_job(const char *state, const char *key);
