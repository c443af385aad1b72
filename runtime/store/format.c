/* The store's tables, and how an older store comes to have today's. */
#include "runtime/store/database.h"

#include <stdlib.h>

#define APPLICATION_ID 0x4d757374

/* A released format never changes, and has a test in test_formats.py. Readers take every format as it is. */
#define FORMAT_1(later_step_columns, later_attempt_columns)                                                  \
    "CREATE TABLE job (name TEXT, run INTEGER, state TEXT, exit_code INTEGER, verdict TEXT,"                 \
    " failed_target TEXT);"                                                                                  \
    "INSERT INTO job (run) VALUES (0);"                                                                      \
    "CREATE TABLE origin (part TEXT, value TEXT);"                                                           \
    "CREATE TABLE steps (id INTEGER PRIMARY KEY, name TEXT UNIQUE, position INTEGER, fingerprint TEXT,"      \
    " list_mark TEXT, is_indexed INTEGER, tasks INTEGER, state TEXT, waiting TEXT, running TEXT, done TEXT," \
    " failed TEXT, cancelled TEXT, interrupted TEXT, skipped TEXT" later_step_columns ");"                   \
    "CREATE TABLE items (step INTEGER PRIMARY KEY, bytes BLOB);"                                             \
    "CREATE TABLE attempts (step INTEGER, idx INTEGER, attempt INTEGER, run INTEGER, state TEXT,"            \
    " exit_code INTEGER" later_attempt_columns ", PRIMARY KEY (step, idx, attempt)) WITHOUT ROWID;"          \
    "CREATE TABLE output (id INTEGER PRIMARY KEY, step INTEGER, idx INTEGER, attempt INTEGER, rank INTEGER," \
    " stream INTEGER, start INTEGER, length INTEGER);"                                                       \
    "CREATE INDEX output_by_index ON output (step, idx);"

/* What format 2 adds. Its times are in ms since 1970, and 0 stands for none. `figures` are as
 * account_transfer_figures() writes them, so a change to that makes a new format. `marks` has the number of
 * the last output from each sender in this run. */
#define STEP_COLUMNS_2(as) as("steps", "needs TEXT")
#define ATTEMPT_COLUMNS_2(as)                                                                        \
    as("attempts", "figures BLOB") as("attempts", "started INTEGER") as("attempts", "ended INTEGER") \
        as("attempts", "node INTEGER") as("attempts", "other_nodes TEXT")
#define TABLES_2                                                                                    \
    "CREATE TABLE marks (sender INTEGER PRIMARY KEY, number INTEGER);"                              \
    "CREATE TABLE runs (run INTEGER PRIMARY KEY, started INTEGER, ended INTEGER);"                  \
    "CREATE TABLE nodes (id INTEGER, run INTEGER, incarnation INTEGER, host TEXT, node_group TEXT," \
    " cores INTEGER, joined INTEGER, departed INTEGER, was_lost INTEGER,"                           \
    " PRIMARY KEY (id, run, incarnation)) WITHOUT ROWID;"                                           \
    "CREATE INDEX steps_by_position ON steps (position);"

#define LISTED(table, column) ", " column
#define ADDED(table, column) "ALTER TABLE " table " ADD COLUMN " column ";"

/* Entry N makes today's format out of format N. A new store is made in one go, since SQLite reads its whole
 * schema again for each column that is added. */
static const char *const migrations[] = {
    FORMAT_1(STEP_COLUMNS_2(LISTED), ATTEMPT_COLUMNS_2(LISTED)) TABLES_2,
    STEP_COLUMNS_2(ADDED) ATTEMPT_COLUMNS_2(ADDED) TABLES_2,
};

#define FORMAT_VERSION ((int)COUNT_OF(migrations))

static int read_pragma(struct store *store, const char *sql)
{
    sqlite3_stmt *row = query(store, sql, "");
    int value = query_row(store, row) ? sqlite3_column_int(row, 0) : 0;
    query_finish_all(store);
    return value;
}

void store_read_format(struct store *store)
{
    int application = read_pragma(store, "PRAGMA application_id");
    store->format = read_pragma(store, "PRAGMA user_version");
    if (application == 0 && store->format == 0)
        return;
    if (application != APPLICATION_ID || store->format < 1)
        store_fail_damaged(store, "it is not Muster's");
    else if (store->format > FORMAT_VERSION)
        store_fail(store,
                   "the store in %s has format %d, and this Muster knows format %d: use a newer Muster",
                   store->folder, store->format, FORMAT_VERSION);
}

void store_migrate(struct store *store)
{
    if (store->failed || store->format == FORMAT_VERSION)
        return;
    run_script(store, migrations[store->format]);
    store->format = FORMAT_VERSION;
    char *sql =
        xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, FORMAT_VERSION);
    run_script(store, sql);
    free(sql);
}
