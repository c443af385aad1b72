/* The store, as records.h describes it. A commit writes the journal's copy and the records before it at once,
 * so the jobs' stores are never ahead of the copy. */
#include "runtime/link/beginning.h"
#include "tests/simulation/simulation.h"

#define FULL "the disk is full"

static struct disk {
    int64_t last_job;
    struct buffer journal;
    int64_t last_serial;
    int64_t full_until_ms;
} disk;

/* All that dies with the controller. */
static struct thread {
    struct event_base *process;
    struct link *link;
    struct queue waiting; /* each RECORD_COMMIT and RECORD_END that has no answer, and records after them */
    bool is_stalled;
    struct tenant {
        bool is_recording;
        bool is_ending;
        struct queue records;
    } tenants[MOST_JOBS];
} thread;

static bool is_full(void)
{
    return sim.now_ms < disk.full_until_ms;
}

static void answer(const struct message *request, const char *refusal)
{
    struct strings reasons = {0};
    if (refusal)
        strings_add(&reasons, refusal);
    struct message message =
        refusal ? strings_message(MESSAGE_REFUSED, &reasons) : (struct message){.type = request->type};
    message.serial = request->serial;
    message.job = request->job;
    message.number = request->number;
    link_send(thread.link, &message);
    strings_clear(&reasons);
}

static void commit_job(int64_t job)
{
    for (struct message record; queue_take(&thread.tenants[job].records, &record); buffer_clear(&record.tail))
        truth_record(&record);
}

static void carry_out(const struct message *request)
{
    if (request->type == RECORD_END) {
        commit_job(request->job);
        thread.tenants[request->job] = (struct tenant){0};
        dossier_of(request->job)->is_owned = false;
        return;
    }
    for (int64_t job = 1; job <= disk.last_job; job++)
        commit_job(job);
    disk.last_serial = request->index;
    if (request->code == 1)
        buffer_clear(&disk.journal);
    buffer_append(&disk.journal, buffer_text(&request->tail), request->tail.length);
}

static void add_batch(const struct buffer *batch)
{
    for (size_t at = 0; at < batch->length;) {
        struct message record = {0};
        ssize_t length = frame_decode(batch->data + at, batch->length - at, &record);
        REQUIRE(length > 0 && dossier_of(record.job), "a batch of records is damaged");
        at += (size_t)length;
        struct tenant *tenant = &thread.tenants[record.job];
        if (tenant->is_recording && !tenant->is_ending)
            queue_add(&tenant->records, &record);
        buffer_clear(&record.tail);
    }
}

static void catch_up(void *context)
{
    (void)context;
    if (thread.is_stalled != is_full())
        send_text(thread.link, (enum message_type)RECORD_STALLED, is_full() ? FULL : "");
    thread.is_stalled = is_full();
    if (thread.is_stalled) {
        sim.has_stalled = true;
        sim.sights[SIGHT_STALL]++;
        process_later(thread.process, disk.full_until_ms - sim.now_ms, catch_up, NULL);
        return;
    }
    for (struct message request; queue_take(&thread.waiting, &request); buffer_clear(&request.tail)) {
        if (request.type == RECORD_BATCH) {
            add_batch(&request.tail);
        } else {
            carry_out(&request);
            answer(&request, NULL);
        }
    }
}

static const char *begin(const struct message *request)
{
    struct dossier *dossier = dossier_of(request->job);
    if (thread.tenants[request->job].is_ending)
        return "the job is ending";
    if (!dossier->is_published && is_full())
        return FULL;
    struct beginning beginning = {0};
    struct wire wire = message_reader(request);
    beginning_transfer(&wire, &beginning);
    struct plan *plan = plan_named(beginning.status.name);
    beginning_clear(&beginning);
    REQUIRE(!dossier->plan || dossier->plan == plan, "the id %" PRId64 " is used again", request->job);
    dossier->plan = plan;
    dossier->is_owned |= !dossier->is_published;
    dossier->is_published = true;
    thread.tenants[request->job].is_recording = dossier->is_owned;
    return NULL;
}

static void on_message(void *context, struct message *message)
{
    (void)context;
    if (message->type == RECORD_BATCH && thread.is_stalled) {
        queue_add(&thread.waiting, message);
    } else if (message->type == RECORD_BATCH) {
        add_batch(&message->tail);
    } else if (message->type == RECORD_CLAIM) {
        message->job = is_full() ? 0 : ++disk.last_job;
        message->number = 1;
        answer(message, is_full() ? FULL : NULL);
    } else if (message->type == RECORD_BEGIN) {
        answer(message, begin(message));
    } else if (message->type == RECORD_ADOPT) {
        REQUIRE(dossier_of(message->job)->is_published, "job %" PRId64 " is adopted, but never began",
                message->job);
        thread.tenants[message->job].is_recording = dossier_of(message->job)->is_owned;
    } else {
        thread.tenants[message->job].is_ending = message->type == RECORD_END;
        queue_add(&thread.waiting, message);
        if (!thread.is_stalled)
            catch_up(NULL);
    }
}

static void on_closed(void *context)
{
    (void)context;
    violated("the controller has left its store");
}

struct link *disk_open(struct event_base *head)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct link *link;
    thread.process = process_create();
    network_pair(head, &link, thread.process, &thread.link);
    link_listen(thread.link, &handler, NULL);
    return link;
}

void disk_close(void)
{
    if (!thread.process)
        return;
    link_destroy(thread.link);
    queue_clear(&thread.waiting);
    for (size_t job = 0; job < MOST_JOBS; job++)
        queue_clear(&thread.tenants[job].records);
    process_destroy(thread.process);
    thread = (struct thread){0};
}

void disk_fill(int64_t ms)
{
    trace("the disk is full for %" PRId64 " ms", ms);
    disk.full_until_ms = sim.now_ms + ms;
}

const struct buffer *disk_journal(void)
{
    return &disk.journal;
}

int64_t disk_last_serial(void)
{
    return disk.last_serial;
}

void disk_destroy(void)
{
    buffer_clear(&disk.journal);
    disk = (struct disk){0};
}
