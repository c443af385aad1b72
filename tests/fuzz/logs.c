/* Packed output. The input is a request, and then pieces to store: four bytes for each, and its text.
 * The request also says how the store is damaged before it is read. */
#include "runtime/link/logs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/base/scratch.h"
#include "runtime/link/records.h"
#include "runtime/store/database.h"
#include "tests/fuzz/fuzz.h"

#define STEPS 2
#define ATTEMPTS 3
#define MOST_PIECES 64

enum damage {
    DAMAGE_NONE,
    DAMAGE_START,
    DAMAGE_LENGTH,
    DAMAGE_INDEX,
    DAMAGE_FILE,
    DAMAGE_COUNT
};

struct trial {
    struct logs_request request;
    enum damage damage;
    int64_t amount;
    struct message pieces[MOST_PIECES]; /* their tails are borrowed */
    size_t count;
};

static struct scratch scratch;
static struct store *store;

static void close_store(void)
{
    store_close(store);
    scratch_remove(&scratch);
}

static void open_store(void)
{
    struct error error;
    struct strings blanks = {(char * [STEPS + 1]){"", ""}, STEPS};
    struct step_status steps[STEPS] = {{"a"}, {"b"}};
    scratch_name(&scratch);
    REQUIRE(scratch_make(&scratch, &error) == 0);
    store = must(store_open(scratch.memory, STORE_CREATE, &error));
    store_begin_run(store, 1,
                    &(struct beginning){.status = {.name = "job", .steps = steps, .step_count = STEPS},
                                        .fingerprints = blanks,
                                        .list_marks = blanks,
                                        .needs = blanks});
    /* A write-ahead log is folded only by commits that wait for the disk, so here it would grow without end.
     */
    run_script(store, "PRAGMA journal_mode = MEMORY");
    REQUIRE(!store_failure(store) && atexit(close_store) == 0);
}

/* Making a store for each input would take most of the time. */
static void fill_store(struct trial *trial)
{
    if (!store)
        open_store();
    store->failed = false;
    store->output_size = 0;
    run_script(store, "DELETE FROM output; DELETE FROM marks; DELETE FROM attempts");
    for (size_t i = 0; i < trial->count; i++) {
        const struct message *piece = &trial->pieces[i];
        struct message records[] = {
            {RECORD_ATTEMPT, piece->step, STATE_DONE, .index = piece->index, .value = piece->serial}, *piece};
        store_commit(store, records, COUNT_OF(records), false);
    }
    static const char *const changes[] = {[DAMAGE_START] = "UPDATE output SET start = ? WHERE id = 2",
                                          [DAMAGE_LENGTH] = "UPDATE output SET length = ? WHERE id = 2",
                                          [DAMAGE_INDEX] = "UPDATE output SET idx = ? WHERE id = 2"};
    if (trial->damage == DAMAGE_FILE)
        REQUIRE(ftruncate(store->output, trial->amount & 0xff) == 0);
    else if (trial->damage != DAMAGE_NONE)
        EXECUTE(store, changes[trial->damage], "i", trial->amount);
    REQUIRE(!store_failure(store));
}

static bool is_wanted(const struct trial *trial, const struct message *piece)
{
    const struct logs_request *request = &trial->request;
    int64_t latest = 0;
    for (const struct message *other = trial->pieces; other < trial->pieces + trial->count; other++)
        if (other->step == piece->step && other->index == piece->index)
            latest = MAX(latest, other->serial);
    return (request->step == EVERY_STEP || request->step == piece->step) &&
           (idset_is_empty(&request->indices) || idset_contains(&request->indices, piece->index)) &&
           (request->attempt == EVERY_ATTEMPT ||
            piece->serial == (request->attempt == LATEST_ATTEMPT ? latest : request->attempt));
}

static int by_index(const void *left, const void *right)
{
    const struct message *a = left, *b = right;
    return a->step != b->step ? a->step - b->step
                              : (int)(a->index != b->index ? a->index - b->index : a->number - b->number);
}

static void note_piece(void *context, struct message *piece)
{
    buffer_printf(context, "%d/%d/%d/%d ", piece->step, (int)piece->index, piece->rank, piece->code);
    buffer_append(context, piece->tail.data, piece->tail.length);
}

static void read_store(struct logs_request *request, struct buffer *heard)
{
    static const struct link_handler handler = {note_piece};
    struct event_base *base = must(event_base_new());
    struct link *ours, *theirs;
    link_pair(base, &ours, &theirs);
    link_listen(ours, &handler, heard);
    struct message message = {MESSAGE_LOGS};
    struct wire wire = wire_writer(&message.tail);
    logs_request_transfer(&wire, request);
    struct message end = store_read_logs(store, &message, theirs);
    REQUIRE(end.code == 0);
    link_poll(ours);
    link_destroy(ours);
    link_destroy(theirs);
    event_base_free(base);
    buffer_clear(&message.tail);
    buffer_clear(&end.tail);
}

static void read_trial(struct trial *trial, struct wire *wire)
{
    logs_request_transfer(wire, &trial->request);
    memset(trial->request.cursor, 0, sizeof trial->request.cursor);
    WIRE_BOUNDED(wire, trial->damage, DAMAGE_COUNT);
    wire_int64(wire, &trial->amount);
    for (const char *next = wire->next; wire->end - next > 4 && trial->count < MOST_PIECES; trial->count++) {
        const unsigned char *head = (const unsigned char *)next;
        size_t length = MIN((size_t)head[3] % 8 + 1, (size_t)(wire->end - next) - 4);
        trial->pieces[trial->count] = (struct message){RECORD_OUTPUT,
                                                       head[0] % STEPS,
                                                       head[0] / 4,
                                                       head[0] / 2 % 2 + 1,
                                                       .index = head[1],
                                                       .serial = head[2] % ATTEMPTS + 1,
                                                       .number = (int64_t)trial->count + 1,
                                                       .tail = {(char *)next + 4, length}};
        next += 4 + length;
    }
}

static bool run(const struct buffer *input)
{
    struct trial trial = {0};
    struct wire wire = wire_reader(input->data, input->length);
    read_trial(&trial, &wire);
    struct buffer heard = {0}, expected = {0};
    if (!wire.failed) {
        fill_store(&trial);
        read_store(&trial.request, &heard);
    }
    if (!trial.request.as_written)
        qsort(trial.pieces, trial.count, sizeof *trial.pieces, by_index);
    for (size_t i = 0; i < trial.count; i++)
        if (is_wanted(&trial, &trial.pieces[i]))
            note_piece(&expected, &trial.pieces[i]);
    bool is_whole = !wire.failed && !store_failure(store) && bytes_equal(&heard, &expected);
    /* A request for only the last bytes is not held to this. */
    bool is_due = !wire.failed && trial.request.last_bytes <= 0;
    REQUIRE(is_whole || !is_due || trial.damage != DAMAGE_NONE);
    /* A file that was cut short gives an error, never other output. */
    REQUIRE(is_whole || !is_due || trial.damage != DAMAGE_FILE || store_failure(store));
    idset_clear(&trial.request.indices);
    buffer_clear(&heard);
    buffer_clear(&expected);
    return is_whole;
}

static void sow(void)
{
    for (int damage = 0; damage < DAMAGE_COUNT; damage++) {
        struct logs_request request = {damage ? EVERY_STEP : 0,
                                       .attempt = damage ? EVERY_ATTEMPT : LATEST_ATTEMPT};
        idset_add_range(&request.indices, 'b', 'y');
        struct buffer input = {0};
        struct wire wire = wire_writer(&input);
        logs_request_transfer(&wire, &request);
        wire_int(&wire, &damage);
        wire_int(&wire, &(int){1});
        buffer_append_text(&input, "0c02one1x13two\n0c12six0a00!");
        seed(damage ? REFUSED : ACCEPTED, &input);
        idset_clear(&request.indices);
        buffer_clear(&input);
    }
}

const struct target logs_target = {"logs", run, sow};
