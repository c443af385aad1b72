/* A job's runs, their nodes and its steps' needs, in the store. */
#include "runtime/store/database.h"

#include "runtime/base/system.h"
#include "runtime/link/chronicle.h"

void store_write_stay(struct store *store, const struct message *record)
{
    struct stay stay = {0};
    struct wire wire = message_reader(record);
    stay_transfer(&wire, &stay);
    if (wire_finish(&wire))
        EXECUTE(
            store,
            "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id, run, incarnation)"
            " DO UPDATE SET departed = excluded.departed, was_lost = excluded.was_lost WHERE departed = 0",
            "iiittiiii", stay.node, store->run, record->node, stay.host, stay.group, stay.cores,
            stay.joined_ms, stay.left_ms, (int64_t)stay.was_lost);
    stay_clear(&stay);
}

static void read_chronicle(struct store *store, struct chronicle *chronicle)
{
    sqlite3_stmt *row = query(store, "SELECT run, started, ended FROM runs ORDER BY run", "");
    while (query_row(store, row))
        *ARRAY_PUSH(chronicle->runs, chronicle->run_count) = (struct run_span){
            sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};
    row = query(store,
                "SELECT run, id, host, node_group, cores, joined, departed, was_lost FROM nodes"
                " ORDER BY id, run, joined",
                "");
    while (query_row(store, row))
        *ARRAY_PUSH(chronicle->stays, chronicle->stay_count) = (struct stay){
            sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), xstrdup(column_text(row, 2)),
            xstrdup(column_text(row, 3)), sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
            sqlite3_column_int64(row, 6), sqlite3_column_int(row, 7)};
    row = query(
        store,
        "SELECT position, needs FROM steps WHERE position IS NOT NULL AND needs != '' ORDER BY position", "");
    while (query_row(store, row))
        if (!chronicle_add_needs(chronicle, sqlite3_column_int(row, 0), column_text(row, 1)))
            store_fail_damaged(store, "a step's needs cannot be read");
    query_finish_all(store);
}

struct message store_read_chronicle(struct store *store, const struct message *message)
{
    struct chronicle chronicle = {.read_ms = calendar_ms()};
    if (store->format >= FIRST_FORMAT_WITH_FIGURES)
        read_chronicle(store, &chronicle);
    struct message answer = {.type = MESSAGE_CHRONICLE, .serial = message->serial, .job = message->job};
    struct wire wire = wire_writer(&answer.tail);
    chronicle_transfer(&wire, &chronicle);
    chronicle_clear(&chronicle);
    return answer;
}
