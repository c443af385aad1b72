/* One job's store: a SQLite database, and a file that holds its tasks' output end to end.
 * It takes no locks: owner.h says who may write. Every call here may block. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/link/protocol.h"
#include "runtime/model/history.h"
#include "runtime/model/status.h"

struct store;

enum store_mode {
    STORE_READ,
    STORE_WRITE,
    STORE_CREATE
};

struct store *store_open(const char *folder, enum store_mode mode, struct error *error);
/* Drops what was not committed. Takes NULL. */
void store_close(struct store *store);

/* After a failure, every call on a store does nothing. This gives the cause, or NULL. */
const char *store_failure(const struct store *store);

/* Each fills a zeroed value. A run that never ended is reported as interrupted. */
void store_read_status(struct store *store, struct job_status *status);
void store_read_origin(struct store *store, struct origin *origin);
void store_read_history(struct store *store, struct history *history);

/* Sends one page of output for a MESSAGE_LOGS over `link`, and returns the message that ends the page.
 * Each has the request's `serial`. */
struct message store_read_logs(struct store *store, const struct message *message, struct link *link);

/* Starts a run, and writes that without waiting for the disk. `history` is NULL for the first. */
void store_begin_run(struct store *store, const struct origin *origin, const struct job_spec *job,
                     const struct job_status *status, const struct history *history);
/* Adds a record from the controller: see protocol.h. */
void store_add(struct store *store, const struct message *record);
/* Returns once all that was added is on disk. */
void store_commit(struct store *store);
