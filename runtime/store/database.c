#include "runtime/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/store/folder.h"

#define LONG_LOG_PAGES 1000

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

static void fail_for_now(struct store *store, const char *cause)
{
    store->may_recover |= !store->failed;
    store_fail(store, "cannot use the store in %s: %s", store->folder, cause);
}

void store_fail_system(struct store *store, int cause)
{
    if (cause == ENOENT)
        store_fail_damaged(store, "a file is missing");
    else
        fail_for_now(store, strerror(cause));
}

const char *store_failure(const struct store *store)
{
    return store->failed ? store->failure.text : NULL;
}

bool store_is_lost(const struct store *store)
{
    return store->failed && !store->may_recover;
}

/* The errno behind a failure to read, write or open, or 0. */
static int system_cause(const struct store *store, int result)
{
    /* After a failed commit SQLite has none to give, but errno still holds it. */
    int cause = sqlite3_system_errno(store->database) ? sqlite3_system_errno(store->database) : errno;
    if (cause != ENOENT || result != SQLITE_CANTOPEN)
        return cause == ENOENT ? 0 : cause;
    /* Of a file that it could not make, it says only that it is missing. An empty log does no harm. */
    char *path = path_join(store->folder, "store.db-wal");
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    cause = fd < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    free(path);
    return cause;
}

static bool check(struct store *store, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    int cause = result == SQLITE_IOERR || result == SQLITE_CANTOPEN ? system_cause(store, result) : 0;
    const char *text = sqlite3_errmsg(store->database);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR)
        store_fail_damaged(store, text);
    else if (result == SQLITE_FULL)
        store_fail_system(store, ENOSPC);
    else if (cause)
        store_fail_system(store, cause);
    else if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN || result == SQLITE_READONLY ||
             result == SQLITE_NOMEM)
        fail_for_now(store, text);
    else
        store_fail(store, "cannot use the store in %s: %s", store->folder, text);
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

static void bind_list(struct store *store, sqlite3_stmt *statement, int first, const char *types,
                      va_list arguments)
{
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 'i') {
            sqlite3_bind_int64(statement, first + i, va_arg(arguments, int64_t));
        } else if (types[i] == 't') {
            check(store, sqlite3_bind_text(statement, first + i, va_arg(arguments, const char *), -1,
                                           SQLITE_STATIC));
        } else {
            const struct buffer *bytes = va_arg(arguments, const struct buffer *);
            check(store, sqlite3_bind_blob64(statement, first + i, buffer_text(bytes), bytes->length,
                                             SQLITE_STATIC));
        }
    }
}

sqlite3_stmt *query(struct store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = store->failed ? NULL : prepare(store, sql);
    va_list arguments;
    va_start(arguments, types);
    bind_list(store, statement, 1, types, arguments);
    va_end(arguments);
    return statement;
}

void query_bind(struct store *store, sqlite3_stmt *statement, int first, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    bind_list(store, statement, first, types, arguments);
    va_end(arguments);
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

void run_script(struct store *store, const char *sql)
{
    if (!store->failed)
        check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

/* SQLite's own way empties the log only at the next write, so that of a store which is closed after each
 * would grow for ever. Opening a store reads all of its log. A fold that is not synced could spoil it. */
static int fold_long_log(void *context, sqlite3 *database, const char *name, int pages)
{
    const struct store *store = context;
    if (store->is_durable && pages >= LONG_LOG_PAGES)
        sqlite3_wal_checkpoint_v2(database, name, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return SQLITE_OK;
}

/* With no locks and no shared memory, SQLite needs nothing of a file system but plain reads and writes. */
static void connect_database(struct store *store, const char *path, enum store_mode mode)
{
    static const int flags[] = {[STORE_READ] = SQLITE_OPEN_READONLY,
                                [STORE_WRITE] = SQLITE_OPEN_READWRITE,
                                [STORE_CREATE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
    if (!check(store,
               sqlite3_open_v2(path, &store->database, flags[mode] | SQLITE_OPEN_NOMUTEX, "unix-none")))
        return;
    /* The log stays beside the database: folding it in would cost every job two more waits for the disk. */
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_wal_hook(store->database, fold_long_log, store);
    run_script(store, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
    store_read_format(store);
}

static void disconnect(struct store *store)
{
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_finalize(store->prepared[i].statement);
    sqlite3_close(store->database);
    free(store->prepared);
    store->prepared = NULL;
    store->prepared_count = 0;
    store->database = NULL;
}

/* A direct launch whose store was not made, or did not reach the disk, reads as a run that never ended. */
static void stand_in_for_direct(struct store *store)
{
    char *name = state_direct_name(store->folder);
    if (name && store_ended_run(store->folder) == 0 && (!store->failed || store_is_lost(store))) {
        disconnect(store);
        store->failed = false;
        connect_database(store, ":memory:", STORE_CREATE);
        store_begin_run(store, 1, &(struct beginning){.status = {.name = name, .state = STATE_RUNNING}});
    }
    free(name);
}

static void read_run(struct store *store)
{
    if (store->format == 0)
        store_fail_damaged(store, "it is empty");
    sqlite3_stmt *row = query(store, "SELECT run, state FROM job", "");
    if (!query_row(store, row)) {
        store_fail_damaged(store, "it holds no job");
        return;
    }
    store->run = sqlite3_column_int64(row, 0);
    store->has_ended = state_is_final(column_state(store, row, 1));
    query_finish_all(store);
    if (store_ended_run(store->folder) > store->run - !store->has_ended)
        store_fail_damaged(store, "its log has lost the end of the last run");
}

static void open_output(struct store *store, enum store_mode mode)
{
    char *path = path_join(store->folder, "output");
    store->output = open(path, O_CLOEXEC | (mode == STORE_READ ? O_RDONLY : O_RDWR | O_CREAT), 0600);
    if (store->output < 0 && mode != STORE_READ)
        store_fail_system(store, errno);
    free(path);
}

struct store *store_connect(const char *folder, enum store_mode mode)
{
    struct store *store = xcalloc(1, sizeof *store);
    *store = (struct store){.folder = xstrdup(folder), .output = -1};
    char *path = path_join(folder, "store.db");
    if (mode != STORE_CREATE && access(path, F_OK) < 0)
        store_fail_system(store, errno);
    else
        connect_database(store, path, mode);
    if (store->format == 0 && mode == STORE_READ)
        stand_in_for_direct(store);
    if (store->format != 0 || mode != STORE_CREATE)
        read_run(store);
    if (!store->failed)
        open_output(store, mode);
    free(path);
    return store;
}

struct store *store_open(const char *folder, enum store_mode mode, struct error *error)
{
    struct store *store = store_connect(folder, mode);
    if (!store->failed)
        return store;
    *error = store->failure;
    store_close(store);
    return NULL;
}

bool store_discard_remains(const struct store *store)
{
    char *output = path_join(store->folder, "output");
    char *database = path_join(store->folder, "store.db");
    struct stat status;
    /* SQLite drops the log of a database that is empty. */
    bool discards = store_is_lost(store) && store->format == 0 && store_ended_run(store->folder) == 0 &&
                    (stat(output, &status) < 0 || status.st_size == 0) && unlink(database) == 0;
    free(database);
    free(output);
    return discards;
}

int64_t store_run(const struct store *store)
{
    return store->run;
}

int64_t store_ended_run(const char *folder)
{
    char *path = path_join(folder, ENDED_LINK);
    int64_t run = link_number(path);
    free(path);
    return run;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    disconnect(store);
    if (store->output >= 0)
        close(store->output);
    free(store->step_ids);
    free(store->folder);
    free(store);
}
