#include "tests/unit/recorder_rig.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/logs.h"
#include "runtime/store/journal.h"

#define PATIENCE_SECONDS 120

struct rig rig;

int rig_set_up(void **state)
{
    (void)state;
    alarm(PATIENCE_SECONDS);
    rig =
        (struct rig){.folder = xasprintf("%s/recorder-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp")};
    assert_non_null(mkdtemp(rig.folder));
    rig.tenancy =
        (struct tenancy){.state = path_join(rig.folder, "state"), .address = "here", .keeper = getpid()};
    for (int i = 0; i < 2; i++) {
        char *path = xasprintf("%s/journal.%d", rig.folder, i);
        rig.journal_fds[i] = open(path, O_RDWR | O_CREAT, 0600);
        free(path);
    }
    rig.tenancy.journal_fds = rig.journal_fds;
    return 0;
}

int rig_tear_down(void **state)
{
    (void)state;
    rig_stop();
    remove_tree(rig.folder);
    free(rig.folder);
    free((char *)rig.tenancy.state);
    return close(rig.journal_fds[0]) | close(rig.journal_fds[1]);
}

void rig_stand(const char *address)
{
    struct error error;
    rig_stop();
    assert_int_equal(state_make_instance_folder(rig.tenancy.state, &error), 0);
    char *folder = state_instance_folder(rig.tenancy.state);
    rig.tenancy.address = address;
    rig.tenancy.generation = owner_take(folder, rig.tenancy.generation, address, getpid(), &error);
    assert_true(rig.tenancy.generation > 0);
    free(folder);
}

static void on_message(void *context, struct message *message)
{
    (void)context;
    *ARRAY_PUSH(rig.inbox, rig.received) = message_copy(message);
}

static void on_closed(void *context)
{
    (void)context;
    fail_msg("the recorder has closed its link");
}

void rig_start(void)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct error error;
    rig_stop();
    rig.base = loop_create(&error);
    rig.recorder = recorder_start(rig.base, &rig.tenancy, &rig.link, &error);
    assert_non_null(rig.recorder);
    link_listen(rig.link, &handler, NULL);
}

void rig_stop(void)
{
    if (!rig.recorder)
        return;
    link_destroy(rig.link);
    recorder_stop(rig.recorder);
    event_base_free(rig.base);
    for (size_t i = 0; i < rig.received; i++)
        buffer_clear(&rig.inbox[i].tail);
    free(rig.inbox);
    rig.recorder = NULL;
    rig.inbox = NULL;
    rig.received = rig.taken = 0;
}

const char *job_path(int64_t job, const char *name)
{
    static char path[PATH_MAX];
    char *folder = state_job_folder(rig.tenancy.state, job);
    snprintf(path, sizeof path, "%s%s%s", folder, *name ? "/" : "", name);
    free(folder);
    return path;
}

struct owner owner_of(int64_t job)
{
    struct owner owner;
    owner_find(job_path(job, ""), &owner);
    return owner;
}

void send_plain(int type, int64_t job, int64_t number)
{
    link_send(rig.link, &(struct message){.type = type, .serial = RIG_SERIAL, .job = job, .number = number});
}

void send_claim(int64_t job)
{
    link_send(rig.link,
              &(struct message){
                  .type = RECORD_CLAIM, .serial = RIG_SERIAL, .job = job, .value = owner_of(job).generation});
}

static struct job_status make_status(enum state state, enum state of_indices)
{
    struct job_status status = {.name = xstrdup("flow"), .state = state};
    struct step_status *step = ARRAY_PUSH(status.steps, status.step_count);
    *step = (struct step_status){.name = xstrdup("a"), .state = of_indices, .indexed = true, .tasks = 1};
    idset_add_range(&step->indices[of_indices], 0, 9);
    return status;
}

void send_begin(int64_t job, int64_t run, enum kind kind)
{
    struct beginning beginning = {.key = run == 1 && kind != DIRECT ? xstrdup("4:flow") : NULL,
                                  .is_sole = kind == SOLE,
                                  .is_direct = kind == DIRECT,
                                  .status = make_status(STATE_RUNNING, STATE_WAITING)};
    strings_add(&beginning.origin.parts[ORIGIN_FILE], "/flow.yaml");
    strings_add(&beginning.fingerprints, "print");
    strings_add(&beginning.list_marks, "mark");
    strings_add(&beginning.needs, "");
    struct message message = {.type = RECORD_BEGIN, .serial = RIG_SERIAL, .job = job, .number = run};
    struct wire wire = wire_writer(&message.tail);
    beginning_transfer(&wire, &beginning);
    link_send(rig.link, &message);
    beginning_clear(&beginning);
}

void send_commit(int code, const char *journal)
{
    struct message message = {.type = RECORD_COMMIT, .serial = RIG_SERIAL, .code = code};
    buffer_append_text(&message.tail, journal);
    link_send(rig.link, &message);
}

void send_record(struct message record)
{
    struct message batch = {.type = RECORD_BATCH};
    frame_encode(&record, &batch.tail);
    link_send(rig.link, &batch);
    buffer_clear(&record.tail);
}

void send_attempt(int64_t job, int64_t index, int64_t attempt, enum state state)
{
    send_record((struct message){
        .type = RECORD_ATTEMPT, .job = job, .index = index, .value = attempt, .rank = (int)state});
}

void send_output(int64_t job, int64_t node, int64_t number, const char *text)
{
    struct message record = {
        .type = RECORD_OUTPUT, .job = job, .code = 1, .serial = 1, .node = node, .number = number};
    buffer_append_text(&record.tail, text);
    send_record(record);
}

void send_outcome(int64_t job, enum state state)
{
    struct job_status status = make_status(state, state);
    struct message record = {.type = RECORD_STATUS, .job = job};
    struct wire wire = wire_writer(&record.tail);
    job_status_transfer(&wire, &status);
    send_record(record);
    job_status_clear(&status);
}

static const struct message *peek(void)
{
    while (rig.taken == rig.received)
        event_base_loop(rig.base, EVLOOP_ONCE);
    return &rig.inbox[rig.taken];
}

const struct message *expect(int type, int64_t job)
{
    const struct message *message = peek();
    rig.taken++;
    if (message->type != type)
        fail_msg("got %d and not %d: %s", message->type, type, buffer_text(&message->tail));
    assert_int_equal(message->job, job);
    assert_int_equal(message->serial, type == RECORD_STALLED || type == RECORD_FAILED ? 0 : RIG_SERIAL);
    return message;
}

void expect_text(int type, int64_t job, const char *text)
{
    assert_contains(buffer_text(&expect(type, job)->tail), text);
}

int64_t start_job(enum kind kind)
{
    send_claim(0);
    int64_t job = peek()->job;
    assert_int_equal(expect(RECORD_CLAIM, job)->number, 1);
    send_begin(job, 1, kind);
    expect(RECORD_BEGIN, job);
    return job;
}

void commit(void)
{
    send_commit(0, "");
    expect(RECORD_COMMIT, 0);
}

void end_job(int64_t job)
{
    send_plain(RECORD_END, job, 0);
    expect(RECORD_END, job);
}

void assert_logs(int64_t job, const char *text)
{
    struct message request = {.type = MESSAGE_LOGS, .serial = RIG_SERIAL, .job = job};
    struct wire wire = wire_writer(&request.tail);
    logs_request_transfer(&wire,
                          &(struct logs_request){.step = EVERY_STEP, .attempt = 1, .as_written = true});
    link_send(rig.link, &request);
    struct buffer output = {0};
    while (peek()->type == MESSAGE_OUTPUT)
        buffer_append_text(&output, buffer_text(&expect(MESSAGE_OUTPUT, job)->tail));
    assert_int_equal(expect(MESSAGE_LOGS, job)->code, 0);
    assert_string_equal(buffer_text(&output), text);
    buffer_clear(&output);
}

void assert_stored(int64_t job, enum state state, const char *done)
{
    struct store *store = store_connect(job_path(job, ""), STORE_READ);
    struct job_status status = {0};
    store_read_status(store, &status);
    if (store_failure(store))
        fail_msg("%s", store_failure(store));
    assert_string_equal(status.name, "flow");
    assert_int_equal(status.state, state);
    struct buffer indices = {0};
    if (status.step_count > 0)
        idset_format(&status.steps[0].indices[STATE_DONE], &indices);
    assert_string_equal(buffer_text(&indices), done);
    buffer_clear(&indices);
    job_status_clear(&status);
    store_close(store);
}

void assert_journal(const char *text)
{
    struct buffer contents = {0};
    journal_close(journal_open(rig.journal_fds, &contents));
    assert_string_equal(buffer_text(&contents), text);
    buffer_clear(&contents);
}
