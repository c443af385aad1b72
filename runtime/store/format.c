/* The store's tables, and how an older store comes to have today's. */
#include "runtime/store/database.h"

#include <stdlib.h>

#define APPLICATION_ID 0x4d757374

/* Entry N makes format N + 1 out of format N. A released entry never changes, and has a test in
 * test_formats.py. Readers take every format as it is. */
static const char *const migrations[] = {
    "CREATE TABLE job (name TEXT, run INTEGER, state TEXT, exit_code INTEGER, verdict TEXT,"
    " failed_target TEXT);"
    "INSERT INTO job (run) VALUES (0);"
    "CREATE TABLE origin (part TEXT, value TEXT);"
    "CREATE TABLE steps (id INTEGER PRIMARY KEY, name TEXT UNIQUE, position INTEGER, fingerprint TEXT,"
    " list_mark TEXT, is_indexed INTEGER, tasks INTEGER, state TEXT, waiting TEXT, running TEXT, done TEXT,"
    " failed TEXT, cancelled TEXT, interrupted TEXT, skipped TEXT);"
    "CREATE TABLE items (step INTEGER PRIMARY KEY, bytes BLOB);"
    "CREATE TABLE attempts (step INTEGER, idx INTEGER, attempt INTEGER, run INTEGER, state TEXT,"
    " exit_code INTEGER, PRIMARY KEY (step, idx, attempt)) WITHOUT ROWID;"
    "CREATE TABLE output (id INTEGER PRIMARY KEY, step INTEGER, idx INTEGER, attempt INTEGER, rank INTEGER,"
    " stream INTEGER, start INTEGER, length INTEGER);"
    "CREATE INDEX output_by_index ON output (step, idx);",

    /* The number of the last output from each sender in this run. */
    "CREATE TABLE marks (sender INTEGER PRIMARY KEY, number INTEGER);"
    /* As account_transfer_figures() writes them, so a change to that makes a new format. */
    "ALTER TABLE attempts ADD COLUMN figures BLOB;",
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
    while (store->format < FORMAT_VERSION)
        run_script(store, migrations[store->format++]);
    char *sql =
        xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, FORMAT_VERSION);
    run_script(store, sql);
    free(sql);
}
