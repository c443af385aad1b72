/* Writes the rows of a commit's attempts. They are most of the store's work, so an attempt that both starts
 * and ends is written once, and rows go in the table's order, many to a statement. */
#include "runtime/store/database.h"

#include <stdlib.h>
#include <string.h>

#define ROW "(?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define ROW_TYPES "iiitibiiit"
#define FOUR(text) text "," text "," text "," text
#define ROWS_AT_ONCE 16

#define FIRST_KNOWN(column)                                                                                 \
    ", " column " = CASE WHEN run = excluded.run AND " column " != 0 THEN " column " ELSE excluded." column \
    " END"

/* The repeat of an attempt's start must not undo its end, and no repeat may move its times. A failure loses
 * the whole transaction, and OR FAIL spares SQLite the copies by which it could undo one statement. */
#define INSERT(rows)                                                                                        \
    "INSERT OR FAIL INTO attempts"                                                                          \
    " (run, step, idx, attempt, state, exit_code, figures, started, ended, node, other_nodes) VALUES " rows \
    " ON CONFLICT (step, idx, attempt) DO UPDATE SET run = excluded.run, state = excluded.state,"           \
    " exit_code = excluded.exit_code, figures = excluded.figures, node = excluded.node,"                    \
    " other_nodes = CASE WHEN run = excluded.run THEN other_nodes ELSE excluded.other_nodes "               \
    "END" FIRST_KNOWN("started")                                                                            \
        FIRST_KNOWN("ended") " WHERE excluded.state != 'running' OR run != excluded.run"

/* An attempt's records in this commit. One may be NULL. */
struct row {
    const struct message *start;
    const struct message *end;
};

#define ORDER_BY(a, b) \
    if ((a) != (b))    \
    return (a) < (b) ? -1 : 1

static int by_row(const void *left, const void *right)
{
    const struct message *a = *(const struct message *const *)left;
    const struct message *b = *(const struct message *const *)right;
    ORDER_BY(a->step, b->step);
    ORDER_BY(a->index, b->index);
    ORDER_BY(a->value, b->value);
    return (a > b) - (a < b);
}

static bool is_same_attempt(const struct message *a, const struct message *b)
{
    return a->step == b->step && a->index == b->index && a->value == b->value;
}

/* `count` is 1 or ROWS_AT_ONCE. */
static void insert(struct store *store, const struct row *rows, size_t count)
{
    static const struct message none;
    sqlite3_stmt *statement =
        query(store, count == 1 ? INSERT(ROW) : INSERT(FOUR(FOUR(ROW))), "i", store->run);
    for (size_t i = 0; i < count; i++) {
        const struct message *start = rows[i].start ? rows[i].start : &none;
        const struct message *end = rows[i].end ? rows[i].end : &none;
        const struct message *last = rows[i].end ? end : start;
        query_bind(store, statement, 2 + (int)(i * strlen(ROW_TYPES)), ROW_TYPES, store->step_ids[last->step],
                   last->index, last->value, state_name((enum state)last->rank), (int64_t)last->code,
                   &end->tail, start->number, end->number, last->node,
                   start->tail.length ? start->tail.data : NULL);
    }
    query_row(store, statement);
}

void store_write_attempts(struct store *store, const struct message *records, size_t count)
{
    const struct message **sorted = xcalloc(count, sizeof(const struct message *));
    size_t found = 0;
    for (const struct message *record = records; record < records + count; record++)
        if (record->type == RECORD_ATTEMPT && record->step >= 0 && (size_t)record->step < store->step_count &&
            record->rank >= 0 && record->rank < STATE_COUNT)
            sorted[found++] = record;
    qsort(sorted, found, sizeof(const struct message *), by_row);
    struct row *rows = xcalloc(found, sizeof *rows);
    size_t kept = 0;
    for (size_t i = 0; i < found; i++) {
        kept += i == 0 || !is_same_attempt(sorted[i - 1], sorted[i]);
        struct row *row = &rows[kept - 1];
        if (sorted[i]->rank != STATE_RUNNING)
            row->end = sorted[i];
        else if (!row->start)
            row->start = sorted[i];
    }
    for (size_t done = 0, size; done < kept; done += size) {
        size = kept - done >= ROWS_AT_ONCE ? ROWS_AT_ONCE : 1;
        insert(store, rows + done, size);
    }
    free(rows);
    free(sorted);
}
