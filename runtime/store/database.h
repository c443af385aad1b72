/* Inside the store: its connection, and statements whose failures stick to it. */
#pragma once

#include <sqlite3.h>

#include "runtime/store/store.h"

/* The columns of `steps` that hold its indices, in the order of enum state. */
#define STATE_COLUMNS "waiting, running, done, failed, cancelled, interrupted, skipped"

/* A link that holds the number of the last run whose end is on disk. SQLite takes a damaged log for one that
 * a crash cut short, and this tells the two apart. */
#define ENDED_LINK "ended"

/* It also has times, nodes and needs. */
#define FIRST_FORMAT_WITH_FIGURES 2

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

struct store {
    char *folder;
    sqlite3 *database;
    struct prepared *prepared;
    size_t prepared_count;
    int format; /* 0 while it has no tables */
    bool failed;
    bool may_recover;
    struct error failure;

    int64_t run;
    bool has_ended;
    int output; /* the packed file */

    /* Known from the first write. */
    int64_t *step_ids; /* by position in this run's job */
    size_t step_count;
    int64_t output_size; /* up to the end of the last row's bytes */
    bool output_unsynced;
    bool is_durable; /* its commits wait for the disk */
};

/* The first failure stands. This one is for good, and the next may pass unless a file is missing. */
PRINTF_LIKE(2, 3) void store_fail(struct store *store, const char *format, ...);
void store_fail_system(struct store *store, int cause);
void store_fail_damaged(struct store *store, const char *how);

/* Binds one argument for each letter of `types`: "i" an int64_t, "t" a text or NULL, "b" a struct buffer
 * pointer. `sql` is a literal, and is prepared once. Arguments must last until the query has been read. */
sqlite3_stmt *query(struct store *store, const char *sql, const char *types, ...);
/* Binds more arguments in that way, from the parameter numbered `first`. */
void query_bind(struct store *store, sqlite3_stmt *statement, int first, const char *types, ...);
/* Steps to the next row, if there is one. */
bool query_row(struct store *store, sqlite3_stmt *statement);
#define EXECUTE(store, ...) query_row(store, query(store, __VA_ARGS__))

/* "" for NULL. */
const char *column_text(sqlite3_stmt *row, int column);
void column_idset(struct store *store, sqlite3_stmt *row, int column, struct idset *set);
enum state column_state(struct store *store, sqlite3_stmt *row, int column);

/* Resets every statement, so that a transaction can end. */
void query_finish_all(struct store *store);

void run_script(struct store *store, const char *sql);

void store_read_format(struct store *store);
/* Brings it to the newest format, within the open transaction. */
void store_migrate(struct store *store);

void store_write_origin(struct store *store, const struct origin *origin);
/* Writes those of the records that are RECORD_ATTEMPT. */
void store_write_attempts(struct store *store, const struct message *records, size_t count);
void store_write_stay(struct store *store, const struct message *record);

/* Each is store_answer() for its type of message. */
struct message store_read_logs(struct store *store, const struct message *message, struct link *link);
struct message store_read_chronicle(struct store *store, const struct message *message);

/* For a reader that has come to `index`: the next wanted one if that is far off, and otherwise IDSET_NONE. */
int64_t index_to_seek(const struct idset *wanted, int64_t index);
