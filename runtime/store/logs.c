/* Reads stored output, a page at a time, so that neither memory nor a live job's recording waits on a reader.
 */
#include "runtime/store/database.h"

#include <sys/param.h>
#include <unistd.h>

#include "runtime/link/logs.h"

#define PAGE_COST (2 << 20)
#define SKIP_COST 64
/* Seeking costs about as much as passing over so many indices. */
#define WORTH_SEEKING 4
#define LONGEST_PIECE (16 << 20)

#define PIECES                                                                       \
    "SELECT o.step, o.idx, o.id, position, attempt, rank, stream, start, length,"    \
    " (SELECT max(attempt) FROM attempts a WHERE a.step = o.step AND a.idx = o.idx)" \
    " FROM output o CROSS JOIN steps s ON s.id = o.step "

enum column {
    STEP,
    INDEX,
    ID,
    POSITION,
    ATTEMPT,
    RANK,
    STREAM,
    START,
    LENGTH,
    LATEST
};

/* The pieces of a single index are in the order of writing either way. */
static bool goes_by_index(const struct logs_request *request)
{
    return !request->as_written ||
           (request->step != EVERY_STEP && idset_range_count(&request->indices) == 1 &&
            idset_count(&request->indices) == 1);
}

static sqlite3_stmt *find_pieces(struct store *store, struct logs_request *request)
{
    int64_t *cursor = request->cursor;
    if (!goes_by_index(request))
        return query(store, PIECES "WHERE o.id > ? ORDER BY o.id", "i", cursor[ID]);
    if (request->step != EVERY_STEP && cursor[STEP] == 0) {
        sqlite3_stmt *row =
            query(store, "SELECT id FROM steps WHERE position = ?", "i", (int64_t)request->step);
        cursor[STEP] = query_row(store, row) ? sqlite3_column_int64(row, 0) : INT64_MAX;
        cursor[INDEX] = idset_next(&request->indices, IDSET_NONE);
    }
    /* SQLite cannot seek on a row value that ends in the row id, so an index that is under way has its own
     * query. */
    return query(store,
                 PIECES "WHERE o.step = ?1 AND o.idx = ?2 AND o.id > ?3 UNION ALL " PIECES
                        "WHERE (o.step, o.idx) > (?1, ?2) ORDER BY 1, 2, 3",
                 "iii", cursor[STEP], cursor[INDEX], cursor[ID]);
}

static bool is_of_step(const struct logs_request *request, sqlite3_stmt *row)
{
    return sqlite3_column_type(row, POSITION) != SQLITE_NULL &&
           (request->step == EVERY_STEP || request->step == sqlite3_column_int(row, POSITION));
}

static bool is_wanted(const struct logs_request *request, sqlite3_stmt *row)
{
    int attempt = request->attempt == LATEST_ATTEMPT ? sqlite3_column_int(row, LATEST) : request->attempt;
    return is_of_step(request, row) &&
           (attempt == EVERY_ATTEMPT || attempt == sqlite3_column_int(row, ATTEMPT)) &&
           (idset_is_empty(&request->indices) ||
            idset_contains(&request->indices, sqlite3_column_int64(row, INDEX)));
}

static bool is_past_the_target(const struct logs_request *request, sqlite3_stmt *row)
{
    if (!goes_by_index(request) || request->step == EVERY_STEP)
        return false;
    return !is_of_step(request, row) || (!idset_is_empty(&request->indices) &&
                                         sqlite3_column_int64(row, INDEX) > idset_last(&request->indices));
}

int64_t index_to_seek(const struct idset *wanted, int64_t index)
{
    int64_t next = index < 0 ? IDSET_NONE : idset_next(wanted, index - 1);
    return next != IDSET_NONE && next - index >= WORTH_SEEKING ? next : IDSET_NONE;
}

/* Moves the cursor to the next wanted index, if that is far off. */
static bool leap(struct logs_request *request)
{
    int64_t *cursor = request->cursor;
    if (!goes_by_index(request) || request->step == EVERY_STEP)
        return false;
    int64_t next = index_to_seek(&request->indices, cursor[INDEX]);
    if (next == IDSET_NONE)
        return false;
    cursor[INDEX] = next;
    cursor[ID] = 0;
    return true;
}

/* Sends its last `most` bytes, and returns their cost. */
static int64_t send_piece(struct store *store, sqlite3_stmt *row, int64_t most, const struct message *request,
                          struct link *link)
{
    struct message piece = {.type = MESSAGE_OUTPUT,
                            .serial = request->serial,
                            .job = request->job,
                            .step = sqlite3_column_int(row, POSITION),
                            .index = sqlite3_column_int64(row, INDEX),
                            .rank = sqlite3_column_int(row, RANK),
                            .code = sqlite3_column_int(row, STREAM)};
    int64_t whole = sqlite3_column_int64(row, LENGTH);
    int64_t start = sqlite3_column_int64(row, START);
    int64_t length = MIN(whole, most);
    if (whole <= 0 || whole > LONGEST_PIECE || start < 0 || start > INT64_MAX - whole ||
        pread(store->output, buffer_reserve(&piece.tail, (size_t)length), (size_t)length,
              start + whole - length) != length) {
        store_fail_damaged(store, "its output file cannot be read, or has been cut short");
        buffer_clear(&piece.tail);
        return 0;
    }
    buffer_commit(&piece.tail, (size_t)length);
    int64_t cost = output_cost(&piece);
    link_send(link, &piece);
    return cost;
}

/* Returns whether more may follow. */
static bool send_page(struct store *store, struct logs_request *request, const struct message *message,
                      struct link *link)
{
    sqlite3_stmt *row = find_pieces(store, request);
    int64_t cost = 0;
    while (cost < PAGE_COST && query_row(store, row) && !is_past_the_target(request, row)) {
        for (int column = STEP; column <= ID; column++)
            request->cursor[column] = sqlite3_column_int64(row, column);
        cost += is_wanted(request, row) ? send_piece(store, row, LONGEST_PIECE, message, link) : SKIP_COST;
        if (leap(request))
            row = find_pieces(store, request);
    }
    return cost >= PAGE_COST;
}

static void send_ending(struct store *store, const struct logs_request *request,
                        const struct message *message, struct link *link)
{
    sqlite3_stmt *row = query(store,
                              PIECES "WHERE o.step = (SELECT id FROM steps WHERE position = ?) AND o.idx = ?"
                                     " AND o.attempt = ? ORDER BY o.id DESC",
                              "iii", (int64_t)request->step, idset_next(&request->indices, IDSET_NONE),
                              (int64_t)request->attempt);
    for (int64_t left = request->last_bytes; left > 0 && query_row(store, row);) {
        if (send_piece(store, row, left, message, link) > 0)
            left -= sqlite3_column_int64(row, LENGTH);
    }
}

struct message store_read_logs(struct store *store, const struct message *message, struct link *link)
{
    struct logs_request request = {0};
    struct wire wire = message_reader(message);
    logs_request_transfer(&wire, &request);
    struct message end = {.type = MESSAGE_LOGS, .serial = message->serial, .job = message->job};
    if (request.last_bytes > 0)
        send_ending(store, &request, message, link);
    else
        end.code = send_page(store, &request, message, link);
    query_finish_all(store);
    wire = wire_writer(&end.tail);
    logs_request_transfer(&wire, &request);
    idset_clear(&request.indices);
    return end;
}
