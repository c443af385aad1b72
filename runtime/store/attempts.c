/* Writes the rows of a commit's attempts. They are most of the store's work, so an attempt that both starts
 * and ends is written once, and rows go in the table's order, many to a statement. */
#include "runtime/store/database.h"

#include <stdlib.h>
#include <string.h>

#define ROW "(?1, ?, ?, ?, ?, ?, ?)"
#define ROW_TYPES "iiitib"
#define FOUR(text) text "," text "," text "," text
#define ROWS_AT_ONCE 16

/* The repeat of an attempt's start must not undo its end. A failure loses the whole transaction, and OR FAIL
 * spares SQLite the copies by which it could undo one statement. */
#define INSERT(rows)                                                                                 \
    "INSERT OR FAIL INTO attempts (run, step, idx, attempt, state, exit_code, figures) VALUES " rows \
    " ON CONFLICT (step, idx, attempt) DO UPDATE SET run = excluded.run, state = excluded.state,"    \
    " exit_code = excluded.exit_code, figures = excluded.figures"                                    \
    " WHERE excluded.state != 'running' OR run != excluded.run"

#define ORDER_BY(a, b) \
    if ((a) != (b))    \
    return (a) < (b) ? -1 : 1

/* Of one attempt's records, the one that stands comes last. */
static int by_row(const void *left, const void *right)
{
    const struct message *a = *(const struct message *const *)left;
    const struct message *b = *(const struct message *const *)right;
    ORDER_BY(a->step, b->step);
    ORDER_BY(a->index, b->index);
    ORDER_BY(a->value, b->value);
    ORDER_BY(a->rank != STATE_RUNNING, b->rank != STATE_RUNNING);
    return (a > b) - (a < b);
}

static bool is_same_attempt(const struct message *a, const struct message *b)
{
    return a->step == b->step && a->index == b->index && a->value == b->value;
}

/* `count` is 1 or ROWS_AT_ONCE. */
static void insert(struct store *store, const struct message **rows, size_t count)
{
    sqlite3_stmt *statement =
        query(store, count == 1 ? INSERT(ROW) : INSERT(FOUR(FOUR(ROW))), "i", store->run);
    for (size_t i = 0; i < count; i++)
        query_bind(store, statement, 2 + (int)(i * strlen(ROW_TYPES)), ROW_TYPES,
                   store->step_ids[rows[i]->step], rows[i]->index, rows[i]->value,
                   state_name((enum state)rows[i]->rank), (int64_t)rows[i]->code, &rows[i]->tail);
    query_row(store, statement);
}

void store_write_attempts(struct store *store, const struct message *records, size_t count)
{
    const struct message **rows = xcalloc(count, sizeof(const struct message *));
    size_t found = 0;
    for (const struct message *record = records; record < records + count; record++)
        if (record->type == RECORD_ATTEMPT && record->step >= 0 && (size_t)record->step < store->step_count &&
            record->rank >= 0 && record->rank < STATE_COUNT)
            rows[found++] = record;
    qsort(rows, found, sizeof(const struct message *), by_row);
    size_t kept = 0;
    for (size_t i = 0; i < found; i++)
        if (i + 1 == found || !is_same_attempt(rows[i], rows[i + 1]))
            rows[kept++] = rows[i];
    for (size_t done = 0, size; done < kept; done += size) {
        size = kept - done >= ROWS_AT_ONCE ? ROWS_AT_ONCE : 1;
        insert(store, rows + done, size);
    }
    free(rows);
}
