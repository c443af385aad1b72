#include "runtime/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"

/* A change to the format takes a new version, a migration here, and an entry in test_formats.py. */
#define FORMAT_VERSION 1
#define APPLICATION_ID 0x4d757374
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

static const char schema[] =
    "BEGIN;"
    "PRAGMA application_id = " TEXT(
        APPLICATION_ID) ";"
                        "PRAGMA user_version = " TEXT(
                            FORMAT_VERSION) ";"
                                            "CREATE TABLE job (name TEXT, run INTEGER, state TEXT, exit_code "
                                            "INTEGER, verdict TEXT, failed_target TEXT);"
                                            "INSERT INTO job (run) VALUES (0);"
                                            "CREATE TABLE origin (part TEXT, value TEXT);"
                                            "CREATE TABLE steps (id INTEGER PRIMARY KEY, name TEXT UNIQUE, "
                                            "position INTEGER, fingerprint TEXT,"
                                            " list_mark TEXT,"
                                            " is_indexed INTEGER, tasks INTEGER, state TEXT, waiting TEXT, "
                                            "running TEXT, done TEXT, failed TEXT,"
                                            " cancelled TEXT, interrupted TEXT, skipped TEXT);"
                                            "CREATE TABLE items (step INTEGER PRIMARY KEY, bytes BLOB);"
                                            "CREATE TABLE attempts (step INTEGER, idx INTEGER, attempt "
                                            "INTEGER, run INTEGER, state TEXT,"
                                            " exit_code INTEGER, PRIMARY KEY (step, idx, attempt)) WITHOUT "
                                            "ROWID;"
                                            "CREATE TABLE output (id INTEGER PRIMARY KEY, step INTEGER, idx "
                                            "INTEGER, attempt INTEGER, rank INTEGER,"
                                            " stream INTEGER, start INTEGER, length INTEGER);"
                                            "CREATE INDEX output_by_index ON output (step, idx);";

void store_fail(struct store *store, const char *format, ...)
{
    if (store->failed)
        return;
    store->failed = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(store->failure.text, sizeof store->failure.text, format, arguments);
    va_end(arguments);
}

void store_fail_damaged(struct store *store, const char *how)
{
    store_fail(
        store,
        "the store in %s is damaged (%s): restore that folder, or remove it and run the workflow again",
        store->folder, how);
}

const char *store_failure(const struct store *store)
{
    return store->failed ? store->failure.text : NULL;
}

static bool check(struct store *store, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    int system_error = sqlite3_system_errno(store->database);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR)
        store_fail_damaged(store, sqlite3_errmsg(store->database));
    else if (result == SQLITE_FULL || ((result == SQLITE_IOERR || result == SQLITE_CANTOPEN) && system_error))
        store_fail(store, "cannot use the store in %s: %s", store->folder,
                   strerror(result == SQLITE_FULL ? ENOSPC : system_error));
    else
        store_fail(store, "cannot use the store in %s: %s", store->folder, sqlite3_errmsg(store->database));
    return false;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
    for (size_t i = 0; i < store->prepared_count; i++) {
        if (store->prepared[i].sql == sql) {
            sqlite3_reset(store->prepared[i].statement);
            return store->prepared[i].statement;
        }
    }
    sqlite3_stmt *statement = NULL;
    if (check(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL)))
        *ARRAY_PUSH(store->prepared, store->prepared_count) = (struct prepared){sql, statement};
    return statement;
}

sqlite3_stmt *query(struct store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = store->failed ? NULL : prepare(store, sql);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 'i') {
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        } else if (types[i] == 't') {
            check(store,
                  sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC));
        } else {
            const struct buffer *bytes = va_arg(arguments, const struct buffer *);
            check(store,
                  sqlite3_bind_blob64(statement, i + 1, buffer_text(bytes), bytes->length, SQLITE_STATIC));
        }
    }
    va_end(arguments);
    return statement;
}

bool query_row(struct store *store, sqlite3_stmt *statement)
{
    if (store->failed)
        return false;
    int result = sqlite3_step(statement);
    return check(store, result) && result == SQLITE_ROW;
}

void query_finish_all(struct store *store)
{
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_reset(store->prepared[i].statement);
}

const char *column_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

void column_idset(struct store *store, sqlite3_stmt *row, int column, struct idset *set)
{
    struct error error;
    const char *text = column_text(row, column);
    if (*text && idset_parse(set, text, &error) < 0)
        store_fail_damaged(store, "a set of indices cannot be read");
}

enum state column_state(struct store *store, sqlite3_stmt *row, int column)
{
    const char *name = column_text(row, column);
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (strcmp(name, state_name(state)) == 0)
            return state;
    store_fail_damaged(store, "a state cannot be read");
    return STATE_WAITING;
}

static void run_script(struct store *store, const char *sql)
{
    if (!store->failed)
        check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

static void check_format(struct store *store)
{
    sqlite3_stmt *row = query(store, "SELECT * FROM pragma_application_id, pragma_user_version", "");
    if (!query_row(store, row))
        return;
    int version = sqlite3_column_int(row, 1);
    if (sqlite3_column_int(row, 0) != APPLICATION_ID)
        store_fail_damaged(store, "it is empty, or is not Muster's");
    else if (version != FORMAT_VERSION)
        store_fail(store,
                   "the store in %s has format %d, and this Muster knows format %d: use a newer Muster",
                   store->folder, version, FORMAT_VERSION);
    query_finish_all(store);
}

/* With no locks and no shared memory, SQLite needs nothing of a file system but plain reads and writes. */
static void connect_database(struct store *store, enum store_mode mode)
{
    static const int flags[] = {[STORE_READ] = SQLITE_OPEN_READONLY,
                                [STORE_WRITE] = SQLITE_OPEN_READWRITE,
                                [STORE_CREATE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
    char *path = path_join(store->folder, "store.db");
    int result = sqlite3_open_v2(path, &store->database, flags[mode] | SQLITE_OPEN_NOMUTEX, "unix-none");
    free(path);
    if (!check(store, result))
        return;
    /* The log stays beside the database: folding it in would cost every job two more waits for the disk. */
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    run_script(store, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
    if (mode == STORE_CREATE) {
        run_script(store,
                   "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL");
        run_script(store, schema);
    } else {
        check_format(store);
        run_script(store, mode == STORE_WRITE ? "PRAGMA synchronous = FULL; BEGIN" : "BEGIN");
    }
}

static void open_output(struct store *store, enum store_mode mode)
{
    char *path = path_join(store->folder, "output");
    store->output = open(path, O_CLOEXEC | (mode == STORE_READ ? O_RDONLY : O_RDWR | O_CREAT), 0600);
    if (store->output < 0 && mode != STORE_READ)
        store_fail(store, "cannot open %s: %s", path, strerror(errno));
    free(path);
    if (mode == STORE_READ || store->failed)
        return;
    /* If the file has been cut short, new output must not be taken for what was lost. */
    store->output_size = lseek(store->output, 0, SEEK_END);
    EXECUTE(store, "UPDATE output SET start = -1 WHERE start + length > ?", "i", store->output_size);
}

struct store *store_open(const char *folder, enum store_mode mode, struct error *error)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->folder = xstrdup(folder);
    connect_database(store, mode);
    open_output(store, mode);
    if (!store->failed)
        return store;
    *error = store->failure;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_finalize(store->prepared[i].statement);
    sqlite3_close(store->database);
    if (store->output >= 0)
        close(store->output);
    free(store->prepared);
    free(store->step_ids);
    free(store->folder);
    free(store);
}
