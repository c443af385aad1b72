/* What a job was started with, in the store. */
#include "runtime/store/database.h"

#include "runtime/store/folder.h"

static const char *const part_names[ORIGIN_COUNT] = {
    [ORIGIN_FILE] = "file",    [ORIGIN_CONFIG] = "config",   [ORIGIN_ENV] = "env",
    [ORIGIN_PARAMS] = "param", [ORIGIN_INDICES] = "indices", [ORIGIN_ON_FAILURE] = "on-failure",
    [ORIGIN_UMASK] = "umask",
};

void store_write_origin(struct store *store, const struct origin *origin)
{
    EXECUTE(store, "DELETE FROM origin", "");
    for (int part = 0; part < ORIGIN_COUNT; part++)
        for (size_t i = 0; i < origin->parts[part].count; i++)
            EXECUTE(store, "INSERT INTO origin VALUES (?, ?)", "tt", part_names[part],
                    origin->parts[part].items[i]);
}

void store_read_origin(struct store *store, struct origin *origin)
{
    struct error error;
    if (state_refuse_direct(store->folder, &error) < 0)
        store_fail(store, "%s", error.text);
    for (int part = 0; part < ORIGIN_COUNT; part++) {
        sqlite3_stmt *row =
            query(store, "SELECT value FROM origin WHERE part = ? ORDER BY rowid", "t", part_names[part]);
        while (query_row(store, row))
            strings_add(&origin->parts[part], column_text(row, 0));
    }
    if (origin->parts[ORIGIN_FILE].count != 1)
        store_fail_damaged(store, "it names no workflow file");
}
