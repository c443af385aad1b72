/* The state folder. Each job has a folder of its own, jobs/ID, so runs share nothing but the choice of an id.
 */
#pragma once

#include "runtime/base/idset.h"

/* In the folder of a job or of a standing instance: how to reach its owner from another machine. */
#define CONTACT_FILE "contact"

/* Refuses a state folder that another user owns. With `make`, makes a missing one, and makes it private. */
int state_check(const char *state, bool make, struct error *error);

/* The path of a job's folder, to free. */
NEVER_NULL char *state_job_folder(const char *state, int64_t job);

/* The same for the standing instance's. */
NEVER_NULL char *state_instance_folder(const char *state);
/* Makes that, private, and the state folder if need be. */
int state_make_instance_folder(const char *state, struct error *error);

/* Makes or replaces a file that only its owner can read, atomically and without waiting for the disk. */
int state_write_secret(const char *folder, const char *name, const struct buffer *bytes, struct error *error);
/* Puts a file or folder on disk. Returns -1 with errno. */
int state_sync(const char *folder, const char *name);
/* Says that errno prevents writing there, and returns -1. */
int state_write_error(const char *folder, struct error *error);

/* Makes the folder of a new job, and returns its id, which is never given again, or -1. */
int64_t state_claim_job(const char *state, struct error *error);

/* A job exists once it has a key, which says what was run: "run --continue" looks for its own. */
int state_publish_job(const char *state, int64_t job, const char *key, struct error *error);
/* Empties the folder of a job that was refused. It stays, so that its id stays taken. */
void state_withdraw_job(const char *folder);
/* Of several published jobs that were started at once to continue `key`, lets one go on, and refuses the
 * others. */
int state_elect_job(const char *state, int64_t job, const char *key, struct error *error);
/* With a NULL key, any will do. */
bool state_has_job(const char *state, int64_t job, const char *key);

/* The key of a direct launch, to free. It holds the name, since the store is made later. */
NEVER_NULL char *state_direct_key(const char *name);
/* That name, to free, or NULL if the job in `folder` is no direct launch. */
char *state_direct_name(const char *folder);
/* Fails if it is one, since those cannot be resumed. */
int state_refuse_direct(const char *folder, struct error *error);

/* Fills the empty set with the ids of all jobs. */
void state_list_jobs(const char *state, struct idset *jobs);
/* The newest job with this key, which may be NULL, or 0. */
int64_t state_newest_job(const char *state, const char *key);
