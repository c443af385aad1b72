/* Adds to the store. A transaction is always open, and store_commit() starts the next. */
#include "runtime/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"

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
    for (size_t i = 0; i < status->step_count && i < store->step_count; i++)
        write_step(store, store->step_ids[i], &status->steps[i]);
}

/* A step keeps its id, and so its attempts and output, for as long as it keeps its name. */
static int64_t declare_step(struct store *store, int64_t position, const struct step_spec *spec,
                            const struct step_status *status)
{
    sqlite3_stmt *row = query(store, "SELECT id FROM steps WHERE name = ?", "t", spec->name);
    int64_t id = store->run > 1 && query_row(store, row) ? sqlite3_column_int64(row, 0) : 0;
    char *mark = list_mark(&spec->list);
    EXECUTE(store,
            "REPLACE INTO steps (id, name, position, fingerprint, list_mark, is_indexed, tasks)"
            " VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?)",
            "itittii", id, spec->name, position, spec->fingerprint, mark, (int64_t)status->indexed,
            (int64_t)status->tasks);
    free(mark);
    return sqlite3_last_insert_rowid(store->database);
}

static void end_transaction(struct store *store)
{
    query_finish_all(store);
    EXECUTE(store, "COMMIT", "");
}

void store_begin_run(struct store *store, const struct origin *origin, const struct job_spec *job,
                     const struct job_status *status, const struct history *history)
{
    sqlite3_stmt *row = query(store, "SELECT run + 1 FROM job", "");
    store->run = query_row(store, row) ? sqlite3_column_int64(row, 0) : 0;
    store_write_origin(store, origin);
    store->has_ended = false;
    EXECUTE(store, "UPDATE steps SET position = NULL", "");
    store->step_count = job->step_count;
    store->step_ids = xcalloc(job->step_count, sizeof *store->step_ids);
    for (size_t i = 0; i < job->step_count; i++) {
        store->step_ids[i] = declare_step(store, (int64_t)i, &job->steps[i], &status->steps[i]);
        if (history && history->steps[i].items.length == 0)
            EXECUTE(store, "DELETE FROM items WHERE step = ?", "i", store->step_ids[i]);
    }
    write_status(store, status);
    end_transaction(store);
    EXECUTE(store, "PRAGMA synchronous = FULL", "");
    EXECUTE(store, "BEGIN", "");
}

static void add_output(struct store *store, int64_t step, const struct message *record)
{
    if (record->tail.length == 0)
        return;
    if (lseek(store->output, store->output_size, SEEK_SET) < 0 ||
        write_all(store->output, record->tail.data, record->tail.length) < 0)
        store_fail(store, "cannot write the output to %s: %s", store->folder, strerror(errno));
    EXECUTE(store, "INSERT INTO output VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", "iiiiiii", step, record->index,
            record->value, (int64_t)record->rank, (int64_t)record->code, store->output_size,
            (int64_t)record->tail.length);
    store->output_size += (int64_t)record->tail.length;
    store->output_unsynced = true;
}

static void add_status(struct store *store, const struct message *record)
{
    struct job_status status = {0};
    struct wire wire = message_reader(record);
    job_status_transfer(&wire, &status);
    write_status(store, &status);
    store->has_ended = state_is_final(status.state);
    job_status_clear(&status);
}

static void add_indices(struct store *store, int64_t step, const struct message *record)
{
    struct step_status status = {0};
    struct wire wire = message_reader(record);
    step_status_transfer(&wire, &status);
    write_step(store, step, &status);
    step_status_clear(&status);
}

void store_add(struct store *store, const struct message *record)
{
    if (store->failed || record->step < 0 || (size_t)record->step >= store->step_count)
        return;
    int64_t step = store->step_ids[record->step];
    if (record->type == RECORD_ATTEMPT)
        EXECUTE(store, "REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?)", "iiiiti", step, record->index,
                record->value, store->run, state_name((enum state)record->rank), (int64_t)record->code);
    else if (record->type == RECORD_OUTPUT)
        add_output(store, step, record);
    else if (record->type == RECORD_ITEMS)
        EXECUTE(store, "REPLACE INTO items VALUES (?, ?)", "ib", step, &record->tail);
    else if (record->type == RECORD_STEP)
        add_indices(store, step, record);
    else if (record->type == RECORD_STATUS)
        add_status(store, record);
}

static void sync_path(struct store *store, const char *name)
{
    char *path = path_join(store->folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        store_fail(store, "cannot write %s to disk: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    free(path);
}

void store_commit(struct store *store)
{
    /* What was made in haste, so that the first task need not wait for the disk. */
    static const char *const made[] = {"store.db", "store.db-wal", "key", ".", "..", "../.."};
    for (size_t i = 0; !store->folder_synced && i < COUNT_OF(made); i++)
        sync_path(store, made[i]);
    store->folder_synced = true;
    if (store->output_unsynced && fdatasync(store->output) < 0)
        store_fail(store, "cannot write the output to %s: %s", store->folder, strerror(errno));
    store->output_unsynced = false;
    end_transaction(store);
    if (store->has_ended && !store->failed) {
        char *path = path_join(store->folder, ENDED_LINK);
        replace_link(path, number_format(store->run).text);
        free(path);
    }
    EXECUTE(store, "BEGIN", "");
}
