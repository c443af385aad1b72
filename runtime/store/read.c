/* Reads a job's state and history from the store.
 *
 * The steps' sets of indices are written when a run starts and when it ends. For a run that never ended, they
 * are brought up to date here from its attempts. Nothing is written back, so this works on a full disk too.
 */
#include "runtime/store/database.h"

#include <signal.h>

static void replay_attempts(struct store *store, int64_t id, struct step_status *step)
{
    struct idset *open = &step->indices[STATE_WAITING];
    sqlite3_stmt *row = query(store,
                              "SELECT idx, state FROM attempts WHERE step = ? AND run = (SELECT run FROM job)"
                              " AND state NOT IN ('waiting', 'running')",
                              "i", id);
    while (query_row(store, row)) {
        int64_t index = sqlite3_column_int64(row, 0);
        if (!idset_contains(open, index))
            continue;
        idset_remove(open, index);
        idset_add(&step->indices[column_state(store, row, 1)], index);
    }
    struct idset *interrupted = &step->indices[STATE_INTERRUPTED];
    for (int64_t index = IDSET_NONE; (index = idset_next(interrupted, index)) != IDSET_NONE;)
        idset_add(open, index);
    idset_copy(interrupted, open);
    idset_clear(open);
    step->state = state_of_indices(step->indices, STATE_INTERRUPTED);
}

static void read_step(struct store *store, int64_t id, struct step_status *step)
{
    sqlite3_stmt *row = query(
        store, "SELECT name, is_indexed, tasks, state, " STATE_COLUMNS " FROM steps WHERE id = ?", "i", id);
    if (!query_row(store, row)) {
        store_fail_damaged(store, "a step cannot be read");
        return;
    }
    step->name = xstrdup(column_text(row, 0));
    step->indexed = sqlite3_column_int(row, 1);
    step->tasks = sqlite3_column_int(row, 2);
    step->state = column_state(store, row, 3);
    for (int state = 0; state < STATE_COUNT; state++)
        column_idset(store, row, 4 + state, &step->indices[state]);
    sqlite3_reset(row);
}

/* Only the ids are sorted, since SQLite makes several copies of all that it sorts. */
static void read_steps(struct store *store, struct job_status *status, bool was_cut_short)
{
    sqlite3_stmt *row = query(store, "SELECT id FROM steps WHERE position IS NOT NULL ORDER BY position", "");
    while (query_row(store, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        struct step_status *step = ARRAY_PUSH(status->steps, status->step_count);
        read_step(store, id, step);
        if (was_cut_short && !state_is_final(step->state))
            replay_attempts(store, id, step);
    }
}

void store_read_status(struct store *store, struct job_status *status)
{
    sqlite3_stmt *row = query(store, "SELECT name, state, exit_code, verdict, failed_target FROM job", "");
    if (!query_row(store, row))
        return;
    status->name = xstrdup(column_text(row, 0));
    status->state = column_state(store, row, 1);
    status->exit_code = sqlite3_column_int(row, 2);
    strings_split(&status->verdict, column_text(row, 3), "\n");
    status->failed_target = *column_text(row, 4) ? xstrdup(column_text(row, 4)) : NULL;
    bool was_cut_short = !store->has_ended;
    if (was_cut_short) {
        status->state = STATE_INTERRUPTED;
        status->exit_code = 128 + SIGKILL;
        strings_printf(&status->verdict,
                       "%s was interrupted: Muster was killed, or could not write its store", status->name);
    }
    read_steps(store, status, was_cut_short);
}

static void read_tries(struct store *store, int64_t id, struct step_history *step)
{
    enum {
        MOST_ATTEMPTS = 10000000
    };
    sqlite3_stmt *row =
        query(store, "SELECT idx, max(attempt) FROM attempts WHERE step = ? GROUP BY idx", "i", id);
    while (query_row(store, row)) {
        int64_t index = sqlite3_column_int64(row, 0);
        int64_t number = sqlite3_column_int64(row, 1);
        if (index < 0 || number < 1 || number > MOST_ATTEMPTS) {
            store_fail_damaged(store, "an attempt cannot be read");
            return;
        }
        while ((int64_t)step->tried_count < number)
            *ARRAY_PUSH(step->tried, step->tried_count) = (struct idset){0};
        idset_append(&step->tried[number - 1], (struct idrange){index, index, 1});
    }
}

void store_read_history(struct store *store, struct history *history, struct job_status *status)
{
    store_read_status(store, status);
    history->succeeded = status->state == STATE_DONE;
    history->was_cut_short = !store->has_ended;
    /* A step that has left the workflow and returns must still number its attempts on from the old ones. */
    sqlite3_stmt *row = query(
        store,
        "SELECT id, name, fingerprint, position, bytes, list_mark FROM steps LEFT JOIN items ON step = id",
        "");
    while (query_row(store, row)) {
        struct step_history *step = ARRAY_PUSH(history->steps, history->step_count);
        bool is_current = sqlite3_column_type(row, 3) != SQLITE_NULL;
        size_t position = (size_t)sqlite3_column_int64(row, 3);
        step->name = xstrdup(column_text(row, 1));
        step->fingerprint = xstrdup(is_current ? column_text(row, 2) : "");
        step->list_mark = xstrdup(column_text(row, 5));
        if (is_current && position < status->step_count) {
            step->complete = status->steps[position].state == STATE_DONE;
            idset_copy(&step->done, &status->steps[position].indices[STATE_DONE]);
            const void *items = sqlite3_column_blob(row, 4);
            buffer_append(&step->items, items, (size_t)sqlite3_column_bytes(row, 4));
        }
        read_tries(store, sqlite3_column_int64(row, 0), step);
    }
    query_finish_all(store);
}

struct message store_answer(struct store *store, const struct message *request, struct link *link)
{
    if (request->type == MESSAGE_LOGS)
        return store_read_logs(store, request, link);
    return request->type == MESSAGE_USAGE ? store_read_usage(store, request)
                                          : store_read_chronicle(store, request);
}
