/* One job's store: a SQLite database, and a file that holds its tasks' output end to end.
 * It takes no locks: owner.h says who may write. Every call here may block. */
#pragma once

#include "runtime/link/beginning.h"
#include "runtime/link/records.h"
#include "runtime/model/history.h"
#include "runtime/model/status.h"

struct store;

enum store_mode {
    STORE_READ,
    STORE_WRITE,
    STORE_CREATE /* unless it has been made */
};

/* Opening changes no store, whatever its format. The first returns a store even if it has failed. */
NEVER_NULL struct store *store_connect(const char *folder, enum store_mode mode);
struct store *store_open(const char *folder, enum store_mode mode, struct error *error);
/* Takes NULL. */
void store_close(struct store *store);

/* After a failure, every call on a store does nothing. This gives the cause, or NULL. */
const char *store_failure(const struct store *store);
/* Whether it has failed for good, and not for a cause that may pass, like a full disk. */
bool store_is_lost(const struct store *store);

/* The number of its last run, from 1; 0 before the first. */
int64_t store_run(const struct store *store);
/* The number of the last run whose end is on disk, or 0, without opening the store. */
int64_t store_ended_run(const char *folder);

/* Each fills a zeroed value. A run that never ended is reported as interrupted. */
void store_read_status(struct store *store, struct job_status *status);
void store_read_origin(struct store *store, struct origin *origin);
void store_read_history(struct store *store, struct history *history, struct job_status *status);

/* The answer to a message that is_for_store(). For a MESSAGE_LOGS it first sends one page of output over
 * `link`. Each has the request's `serial` and `job`. */
struct message store_answer(struct store *store, const struct message *request, struct link *link);
/* The same for a MESSAGE_USAGE. */
struct message store_read_usage(struct store *store, const struct message *message);

/* Starts a run, and writes that without waiting for the disk. */
void store_begin_run(struct store *store, int64_t run, const struct beginning *beginning);
/* Puts on disk what was written without waiting, by this process or by one that was killed. */
void store_sync_files(struct store *store);
/* The same without opening the store. Returns -1 with errno. */
int store_sync_folder(const char *folder);
/* Adds records (see records.h), all or none. Repeats do no harm. If `waits`, it returns once they are on
 * disk; otherwise none may be output. */
void store_commit(struct store *store, const struct message *records, size_t count, bool waits);
/* Removes what a machine's crash has left of a store that never reached the disk, and says whether it did. */
bool store_discard_remains(const struct store *store);
