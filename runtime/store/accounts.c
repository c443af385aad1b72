/* Reads attempts with their figures, a page at a time, in the order of step, index and number. */
#include "runtime/store/database.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "runtime/link/account.h"
#include "runtime/link/logs.h"

#define PAGE_ROWS 4096

#define ATTEMPTS(figures)                                                   \
    "SELECT idx, attempt, run, state, exit_code, " figures " FROM attempts" \
    " WHERE step = ?1 AND (idx, attempt) > (?2, ?3) AND idx <= ?4 ORDER BY idx, attempt"

enum column {
    INDEX,
    ATTEMPT,
    RUN,
    STATE,
    EXIT_CODE,
    FIGURES,
    STARTED,
    ENDED,
    NODE,
    OTHER_NODES
};

enum cursor {
    AT_STEP,
    AT_INDEX,
    AT_ATTEMPT
};

struct page {
    struct logs_request request;
    struct buffer accounts;
    int64_t count;
    int rows_read;
};

/* An attempt of the last run that has no end may still be running, and only the caller can tell. */
static void read_account(struct store *store, sqlite3_stmt *row, struct account *account)
{
    account->index = sqlite3_column_int64(row, INDEX);
    account->attempt = sqlite3_column_int(row, ATTEMPT);
    account->state = column_state(store, row, STATE);
    account->run = sqlite3_column_int64(row, RUN);
    account->exit_code = sqlite3_column_int(row, EXIT_CODE);
    account->started_ms = sqlite3_column_int64(row, STARTED);
    account->ended_ms = sqlite3_column_int64(row, ENDED);
    account->node = sqlite3_column_int64(row, NODE);
    column_idset(store, row, OTHER_NODES, &account->other_nodes);
    if (account->state == STATE_RUNNING && (store->has_ended || account->run != store->run))
        account->state = STATE_INTERRUPTED;
    const char *figures = sqlite3_column_blob(row, FIGURES);
    if (!figures)
        return;
    struct wire wire = wire_reader(figures, (size_t)sqlite3_column_bytes(row, FIGURES));
    account_transfer_figures(&wire, account);
    if (!wire_finish(&wire))
        store_fail_damaged(store, "an attempt's figures cannot be read");
}

static sqlite3_stmt *find_attempts(struct store *store, int64_t id, const struct logs_request *request)
{
    const struct idset *indices = &request->indices;
    return query(store,
                 store->format < FIRST_FORMAT_WITH_FIGURES
                     ? ATTEMPTS("NULL, 0, 0, 0, NULL")
                     : ATTEMPTS("figures, started, ended, node, other_nodes"),
                 "iiii", id, MAX(request->cursor[AT_INDEX], idset_next(indices, IDSET_NONE)),
                 request->cursor[AT_ATTEMPT], idset_is_empty(indices) ? INT64_MAX : idset_last(indices));
}

/* Goes on from the cursor, to the end of its step or of the page. */
static void read_step(struct store *store, int64_t id, struct page *page)
{
    const struct idset *indices = &page->request.indices;
    int64_t *cursor = page->request.cursor;
    bool takes_all = idset_is_empty(indices);
    sqlite3_stmt *row = find_attempts(store, id, &page->request);
    struct wire wire = wire_writer(&page->accounts);
    for (; page->rows_read < PAGE_ROWS && query_row(store, row); page->rows_read++) {
        struct account account = {.step = (int)cursor[AT_STEP]};
        read_account(store, row, &account);
        cursor[AT_INDEX] = account.index;
        cursor[AT_ATTEMPT] = account.attempt;
        if (takes_all || idset_contains(indices, account.index)) {
            account_transfer(&wire, &account);
            page->count++;
        }
        account_clear(&account);
        int64_t next = index_to_seek(indices, account.index);
        if (next != IDSET_NONE) {
            cursor[AT_INDEX] = next;
            cursor[AT_ATTEMPT] = 0;
            row = find_attempts(store, id, &page->request);
        }
    }
}

static void read_page(struct store *store, struct page *page)
{
    int step = page->request.step;
    int64_t *cursor = page->request.cursor;
    sqlite3_stmt *row =
        query(store, "SELECT id, position FROM steps WHERE position BETWEEN ? AND ? ORDER BY position", "ii",
              MAX(cursor[AT_STEP], (int64_t)step), (int64_t)(step == EVERY_STEP ? INT_MAX : step));
    while (page->rows_read < PAGE_ROWS && query_row(store, row)) {
        if (cursor[AT_STEP] != sqlite3_column_int64(row, 1))
            cursor[AT_INDEX] = cursor[AT_ATTEMPT] = 0;
        cursor[AT_STEP] = sqlite3_column_int64(row, 1);
        read_step(store, sqlite3_column_int64(row, 0), page);
    }
    query_finish_all(store);
}

struct message store_read_usage(struct store *store, const struct message *message)
{
    struct page page = {0};
    struct wire wire = message_reader(message);
    logs_request_transfer(&wire, &page.request);
    read_page(store, &page);
    struct message answer = {.type = MESSAGE_USAGE,
                             .serial = message->serial,
                             .job = message->job,
                             .number = page.count,
                             .code = page.rows_read == PAGE_ROWS};
    wire = wire_writer(&answer.tail);
    logs_request_transfer(&wire, &page.request);
    buffer_append(&answer.tail, buffer_text(&page.accounts), page.accounts.length);
    buffer_clear(&page.accounts);
    idset_clear(&page.request.indices);
    return answer;
}
