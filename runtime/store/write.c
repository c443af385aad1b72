/* Adds to the store, in one transaction for each call. */
#include "runtime/store/database.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/store/folder.h"

static void write_step(struct store *store, int64_t id, const struct step_status *step)
{
    struct buffer sets[STATE_COUNT] = {{0}};
    for (int state = 0; state < STATE_COUNT; state++)
        idset_format(&step->indices[state], &sets[state]);
    EXECUTE(store, "UPDATE steps SET (state, " STATE_COLUMNS ") = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            "tttttttti", state_name(step->state), sets[0].data, sets[1].data, sets[2].data, sets[3].data,
            sets[4].data, sets[5].data, sets[6].data, id);
    for (int state = 0; state < STATE_COUNT; state++)
        buffer_clear(&sets[state]);
}

static void write_status(struct store *store, const struct job_status *status)
{
    char *verdict = strings_join(&status->verdict, "\n");
    EXECUTE(store,
            "UPDATE job SET (name, run, state, exit_code, verdict, failed_target) = (?, ?, ?, ?, ?, ?)",
            "tititt", status->name, store->run, state_name(status->state), (int64_t)status->exit_code,
            verdict, status->failed_target);
    free(verdict);
    store->has_ended = state_is_final(status->state);
    for (size_t i = 0; i < status->step_count && i < store->step_count; i++)
        write_step(store, store->step_ids[i], &status->steps[i]);
}

/* A step keeps its id, and so its attempts and output, for as long as it keeps its name. */
static int64_t declare_step(struct store *store, const struct beginning *beginning, size_t position)
{
    const struct step_status *step = &beginning->status.steps[position];
    sqlite3_stmt *row =
        store->run > 1 ? query(store, "SELECT id FROM steps WHERE name = ?", "t", step->name) : NULL;
    int64_t id = row && query_row(store, row) ? sqlite3_column_int64(row, 0) : 0;
    if (id && !idset_contains(&beginning->kept_lists, (int64_t)position))
        EXECUTE(store, "DELETE FROM items WHERE step = ?", "i", id);
    EXECUTE(store,
            "REPLACE INTO steps (id, name, position, fingerprint, list_mark, is_indexed, tasks, needs)"
            " VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
            "itittiit", id, step->name, (int64_t)position, beginning->fingerprints.items[position],
            beginning->list_marks.items[position], (int64_t)step->indexed, (int64_t)step->tasks,
            beginning->needs.items[position]);
    return store->failed ? 0 : sqlite3_last_insert_rowid(store->database);
}

static void start_transaction(struct store *store)
{
    EXECUTE(store, "BEGIN", "");
    store_migrate(store);
}

static void end_transaction(struct store *store)
{
    query_finish_all(store);
    EXECUTE(store, "COMMIT", "");
}

void store_begin_run(struct store *store, int64_t run, const struct beginning *beginning)
{
    /* A new store has nothing that a power cut could spoil. */
    run_script(store,
               store->format == 0
                   ? "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL"
                   : "PRAGMA synchronous = NORMAL");
    store->is_durable = false;
    start_transaction(store);
    store->run = run;
    EXECUTE(store, "REPLACE INTO runs VALUES (?1, ?2, ?2)", "ii", run, beginning->started_ms);
    store_write_origin(store, &beginning->origin);
    if (run > 1)
        run_script(store, "UPDATE steps SET position = NULL; DELETE FROM marks");
    free(store->step_ids);
    store->step_count = beginning->status.step_count;
    store->step_ids = xcalloc(store->step_count, sizeof *store->step_ids);
    for (size_t i = 0; i < store->step_count; i++)
        store->step_ids[i] = declare_step(store, beginning, i);
    write_status(store, &beginning->status);
    end_transaction(store);
}

static void find_steps(struct store *store)
{
    sqlite3_stmt *row = query(store, "SELECT id FROM steps WHERE position IS NOT NULL ORDER BY position", "");
    while (query_row(store, row))
        *ARRAY_PUSH(store->step_ids, store->step_count) = sqlite3_column_int64(row, 0);
}

/* Bytes after the last row's were never committed, and are written over. */
static void find_end_of_output(struct store *store)
{
    sqlite3_stmt *row =
        query(store, "SELECT start + length FROM output WHERE start >= 0 ORDER BY id DESC LIMIT 1", "");
    store->output_size = query_row(store, row) ? sqlite3_column_int64(row, 0) : 0;
    int64_t size = store->failed ? 0 : lseek(store->output, 0, SEEK_END);
    if (size < 0)
        store_fail_system(store, errno);
    if (size >= store->output_size)
        return;
    /* The file has been cut short, and new output must not be taken for what was lost. */
    EXECUTE(store, "UPDATE output SET start = -1 WHERE start + length > ?", "i", size);
    store->output_size = size;
}

static bool is_new_output(struct store *store, const struct message *record)
{
    EXECUTE(
        store,
        "INSERT INTO marks VALUES (?1, ?2) ON CONFLICT (sender) DO UPDATE SET number = ?2 WHERE number < ?2",
        "ii", record->node, record->number);
    return !store->failed && sqlite3_changes(store->database) > 0;
}

static void add_output(struct store *store, int64_t step, const struct message *record)
{
    if (record->tail.length == 0 || !is_new_output(store, record))
        return;
    if (lseek(store->output, store->output_size, SEEK_SET) < 0 ||
        write_all(store->output, record->tail.data, record->tail.length) < 0)
        store_fail_system(store, errno);
    EXECUTE(store, "INSERT INTO output VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", "iiiiiii", step, record->index,
            record->serial, (int64_t)record->rank, (int64_t)record->code, store->output_size,
            (int64_t)record->tail.length);
    store->output_size += (int64_t)record->tail.length;
    store->output_unsynced = true;
}

static void add_status(struct store *store, const struct message *record)
{
    struct job_status status = {0};
    struct wire wire = message_reader(record);
    job_status_transfer(&wire, &status);
    if (wire_finish(&wire) && (!store->has_ended || state_is_final(status.state)))
        write_status(store, &status);
    job_status_clear(&status);
}

static void add_indices(struct store *store, int64_t step, const struct message *record)
{
    struct step_status status = {0};
    struct wire wire = message_reader(record);
    step_status_transfer(&wire, &status);
    if (wire_finish(&wire) && !store->has_ended)
        write_step(store, step, &status);
    step_status_clear(&status);
}

static void add_record(struct store *store, const struct message *record)
{
    if (record->type == RECORD_STATUS)
        add_status(store, record);
    else if (record->type == RECORD_NODE)
        store_write_stay(store, record);
    if (record->step < 0 || (size_t)record->step >= store->step_count)
        return;
    int64_t step = store->step_ids[record->step];
    if (record->type == RECORD_OUTPUT)
        add_output(store, step, record);
    else if (record->type == RECORD_ITEMS)
        EXECUTE(store, "REPLACE INTO items VALUES (?, ?)", "ib", step, &record->tail);
    else if (record->type == RECORD_STEP)
        add_indices(store, step, record);
}

int store_sync_folder(const char *folder)
{
    static const char *const names[] = {"store.db", "store.db-wal", "key", ".", "..", "../.."};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (state_sync(folder, names[i]) < 0)
            return -1;
    return 0;
}

void store_sync_files(struct store *store)
{
    if (!store->failed && store_sync_folder(store->folder) < 0)
        store_fail_system(store, errno);
}

void store_commit(struct store *store, const struct message *records, size_t count, bool waits)
{
    if (count == 0)
        return;
    bool is_first = waits && !store->is_durable;
    if (is_first || !waits)
        run_script(store, waits ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
    store->is_durable = waits;
    start_transaction(store);
    if (is_first)
        find_end_of_output(store);
    if (!store->step_ids)
        find_steps(store);
    if (!store->has_ended)
        EXECUTE(store, "UPDATE runs SET ended = max(ended, ?) WHERE run = ?", "ii", calendar_ms(),
                store->run);
    store_write_attempts(store, records, count);
    for (size_t i = 0; i < count && !store->failed; i++)
        add_record(store, &records[i]);
    if (store->output_unsynced && !store->failed && fdatasync(store->output) < 0)
        store_fail_system(store, errno);
    store->output_unsynced = false;
    end_transaction(store);
    if (waits && store->has_ended && !store->failed) {
        char *path = path_join(store->folder, ENDED_LINK);
        replace_link(path, number_format(store->run).text);
        free(path);
    }
}
