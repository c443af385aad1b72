#include "tests/unit/recorder_rig.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/link/account.h"
#include "runtime/link/chronicle.h"
#include "runtime/link/history_wire.h"
#include "runtime/link/logs.h"

static bool exists(int64_t job, const char *name)
{
    return access(job_path(job, name), F_OK) == 0;
}

TEST(a_job_is_owned_from_its_beginning_to_its_end)
{
    static const struct buffer contact = {"secret", 6};
    rig.tenancy.contact = &contact;
    rig.tenancy.keeper = getppid();
    rig_start();
    assert_int_equal(start_job(WORKFLOW), 1);
    assert_int_equal(state_newest_job(rig.tenancy.state, "4:flow"), 1);
    struct owner owner = owner_of(1);
    assert_true(owner.state == OWNER_HERE && owner.pid == getppid() && !owner.is_standing);
    struct stat status;
    assert_int_equal(stat(job_path(1, CONTACT_FILE), &status), 0);
    assert_true(status.st_size == 6 && (status.st_mode & 0777) == 0600);

    send_attempt(1, 3, 1, STATE_DONE);
    send_commit(1, "all");
    send_commit(0, " and more");
    expect(RECORD_COMMIT, 0);
    expect(RECORD_COMMIT, 0);
    assert_stored(1, STATE_INTERRUPTED, "3");
    assert_journal("all and more");
    send_output(1, 5, 1, "hello");
    assert_logs(1, "hello");
    send_outcome(1, STATE_DONE);
    end_job(1);
    assert_int_equal(owner_of(1).state, OWNER_NONE);
    assert_false(exists(1, CONTACT_FILE));
    assert_stored(1, STATE_DONE, "0-9");
    assert_logs(1, "hello");
}

TEST(no_id_is_given_twice)
{
    rig_start();
    send_claim(0);
    expect(RECORD_CLAIM, 1);
    rig_start();
    assert_int_equal(start_job(SOLE), 2);
    assert_int_equal(mkdir(job_path(3, ""), 0700), 0);
    send_claim(0);
    expect(RECORD_CLAIM, 4);
    send_begin(4, 1, SOLE);
    expect_text(MESSAGE_REFUSED, 4, "job 2 has just been started");
    assert_int_equal(state_newest_job(rig.tenancy.state, NULL), 2);
    assert_int_equal(rmdir(job_path(4, "")), 0);
    rig_start();
    assert_int_equal(start_job(WORKFLOW), 5);
}

static void assert_claimed(int64_t job, int64_t run, enum state state, bool was_cut_short, size_t tries)
{
    send_claim(job);
    const struct message *answer = expect(RECORD_CLAIM, job);
    struct history history = {0};
    struct job_status status = {0};
    struct wire wire = message_reader(answer);
    history_transfer(&wire, &history);
    job_status_transfer(&wire, &status);
    assert_true(wire_finish(&wire));
    assert_int_equal(answer->number, run);
    assert_true(status.id == job && status.state == state && history.was_cut_short == was_cut_short);
    assert_string_equal(history.steps[0].fingerprint, "print");
    assert_int_equal(history.steps[0].tried_count, tries);
    history_clear(&history);
    job_status_clear(&status);
}

TEST(a_claim_gives_the_history_and_may_be_repeated)
{
    rig_start();
    start_job(WORKFLOW);
    send_attempt(1, 3, 2, STATE_FAILED);
    commit();
    rig_stop();
    rig.tenancy.address = "there";
    rig_start();
    link_send(rig.link, &(struct message){.type = RECORD_CLAIM, .serial = 77, .job = 1, .value = 0});
    expect_text(MESSAGE_REFUSED, 1, "taken over");
    assert_claimed(1, 2, STATE_INTERRUPTED, true, 2);
    rig_start();
    assert_claimed(1, 2, STATE_INTERRUPTED, true, 2);
    assert_int_equal(owner_of(1).generation, 2);
    end_job(1);
    assert_int_equal(owner_of(1).state, OWNER_NONE);

    assert_claimed(1, 2, STATE_INTERRUPTED, true, 2);
    send_begin(1, 2, WORKFLOW);
    expect(RECORD_BEGIN, 1);
    send_outcome(1, STATE_DONE);
    end_job(1);
    assert_claimed(1, 3, STATE_DONE, false, 2);
    send_claim(9);
    expect_text(MESSAGE_REFUSED, 9, "no job 9");
}

TEST(repeats_are_dropped_for_each_sender_and_run)
{
    rig_start();
    start_job(WORKFLOW);
    send_output(1, 5, 0, "a");
    send_output(1, 6, 7, "b");
    send_output(1, 5, 0, "x");
    send_attempt(1, 0, 1, STATE_DONE);
    commit();
    send_output(1, 5, 1, "c");
    rig_start();
    send_plain(RECORD_ADOPT, 1, 1);
    send_output(1, 6, 6, "x");
    send_output(1, 5, 1, "c");
    send_attempt(1, 0, 1, STATE_RUNNING);
    end_job(1);
    assert_stored(1, STATE_INTERRUPTED, "0");
    send_output(1, 5, 2, "x");
    assert_claimed(1, 2, STATE_INTERRUPTED, true, 1);
    send_begin(1, 2, WORKFLOW);
    expect(RECORD_BEGIN, 1);
    send_output(1, 5, 1, "d");
    assert_logs(1, "abcd");
}

TEST(a_direct_launch_gets_its_store_later_and_cannot_be_resumed)
{
    rig_stand("here");
    rig_start();
    start_job(DIRECT);
    assert_true(state_has_job(rig.tenancy.state, 1, NULL));
    assert_false(exists(1, "store.db"));
    assert_stored(1, STATE_INTERRUPTED, "");
    rig_start();
    assert_logs(1, "");
    send_begin(1, 1, DIRECT);
    expect(RECORD_BEGIN, 1);
    send_outcome(1, STATE_DONE);
    end_job(1);
    assert_stored(1, STATE_DONE, "0-9");

    send_claim(1);
    expect_text(MESSAGE_REFUSED, 1, "direct launch of flow");
    struct store *store = store_connect(job_path(1, ""), STORE_READ);
    store_read_origin(store, &(struct origin){0});
    assert_contains(store_failure(store), "direct launch of flow");
    store_close(store);
}

TEST(a_standing_instance_has_its_jobs_while_it_has_its_address)
{
    rig_stand("here");
    rig_start();
    start_job(WORKFLOW);
    start_job(WORKFLOW);
    commit();
    char *folder = state_instance_folder(rig.tenancy.state);
    assert_int_equal(owner_release(folder, 1), 0);
    free(folder);
    assert_int_equal(owner_of(1).state, OWNER_NONE);
    rig_stand("there");
    assert_int_equal(owner_of(1).state, OWNER_NONE);
    struct error error;
    assert_int_equal(owner_take(job_path(2, ""), 1, "resumer", getpid(), &error), 2);

    rig_stand("here");
    struct owner owner = owner_of(1);
    assert_true(owner.state == OWNER_HERE && owner.is_standing && owner.generation == 1 &&
                owner.pid == getpid());
    assert_string_equal(owner.address, "here");
    rig_start();
    for (int job = 1; job <= 2; job++) {
        send_plain(RECORD_ADOPT, job, 1);
        send_attempt(job, 4, 1, STATE_DONE);
    }
    expect_text(RECORD_FAILED, 2, "taken over");
    end_job(1);
    end_job(2);
    assert_stored(1, STATE_INTERRUPTED, "4");
    assert_stored(2, STATE_INTERRUPTED, "");
    assert_int_equal(owner_of(2).state, OWNER_HERE);
}

static void count_entry(void *count, const char *name)
{
    (void)name;
    ++*(int *)count;
}

TEST(many_jobs_take_few_descriptors)
{
    enum {
        JOBS = 60
    };
    rig_stand("here");
    rig_start();
    for (int job = 1; job <= JOBS; job++)
        start_job(job % 2 ? WORKFLOW : DIRECT);
    for (int job = 1; job <= JOBS; job++)
        send_attempt(job, 1, 1, STATE_DONE);
    commit();
    int descriptors = 0;
    list_folder("/proc/self/fd", count_entry, &descriptors);
    assert_in_range(descriptors, 1, 2 * JOBS + 20);
    for (int job = 1; job <= JOBS; job++)
        assert_stored(job, STATE_INTERRUPTED, "1");
}

TEST(the_log_stays_short_though_the_store_is_closed_after_each_commit)
{
    enum {
        LIST_BYTES = 1 << 20
    };
    rig_start();
    start_job(WORKFLOW);
    for (int round = 0; round < 7; round++) {
        rig_start();
        send_plain(RECORD_ADOPT, 1, 1);
        struct message record = {.type = RECORD_ITEMS, .job = 1};
        memset(buffer_reserve(&record.tail, LIST_BYTES), round, LIST_BYTES);
        buffer_commit(&record.tail, LIST_BYTES);
        send_record(record);
        commit();
    }
    struct stat status;
    assert_int_equal(stat(job_path(1, "store.db-wal"), &status), 0);
    assert_in_range(status.st_size, 0, 5 * LIST_BYTES);
}

static void send_account(int64_t index, int attempt)
{
    struct message record = {
        .type = RECORD_ATTEMPT, .job = 1, .index = index, .value = attempt, .rank = STATE_DONE};
    struct wire wire = wire_writer(&record.tail);
    account_transfer_figures(&wire, &(struct account){.usage.cpu_us = index * 10 + attempt});
    send_record(record);
}

/* Checks that every `stride`th index from `first` on comes with its three attempts, and returns the pages. */
static int assert_usage(struct logs_request *request, int64_t first, int64_t stride, int64_t indices)
{
    int pages = 0;
    int64_t seen = 0;
    for (bool has_more = true; has_more; pages++) {
        struct message message = {.type = MESSAGE_USAGE, .serial = RIG_SERIAL, .job = 1};
        struct wire wire = wire_writer(&message.tail);
        logs_request_transfer(&wire, request);
        link_send(rig.link, &message);
        const struct message *answer = expect(MESSAGE_USAGE, 1);
        idset_clear(&request->indices);
        wire = message_reader(answer);
        logs_request_transfer(&wire, request);
        for (int64_t i = 0; i < answer->number; i++, seen++) {
            struct account account = {0};
            account_transfer(&wire, &account);
            assert_true(account.index == first + seen / 3 * stride && account.attempt == seen % 3 + 1);
            assert_true(account.state == STATE_DONE &&
                        account.usage.cpu_us == account.index * 10 + account.attempt);
        }
        assert_true(wire_finish(&wire));
        has_more = answer->code;
    }
    assert_int_equal(seen, 3 * indices);
    idset_clear(&request->indices);
    return pages;
}

TEST(usage_comes_in_pages_and_a_repeated_start_keeps_the_figures)
{
    rig_start();
    start_job(WORKFLOW);
    for (int attempt = 1; attempt <= 3; attempt++)
        for (int64_t index = 0; index < 3000; index++)
            send_account(index, attempt);
    send_attempt(1, 7, 1, STATE_RUNNING);
    assert_true(assert_usage(&(struct logs_request){.step = EVERY_STEP}, 0, 1, 3000) > 2);
    end_job(1);
    struct logs_request some = {0};
    idset_append(&some.indices, (struct idrange){1000, 2998, 2});
    assert_int_equal(assert_usage(&some, 1000, 2, 1000), 2);
}

TEST(an_attempts_last_end_stands_in_any_order_and_over_any_commits)
{
    rig_start();
    start_job(WORKFLOW);
    for (int64_t index = 9; index >= 0; index--) {
        send_attempt(1, index, 1, STATE_RUNNING);
        send_attempt(1, index, 1, index % 2 ? STATE_FAILED : STATE_DONE);
        if (index == 5)
            commit();
    }
    for (int64_t index = 0; index < 10; index++) {
        if (index == 1 || index == 7)
            send_attempt(1, index, 1, STATE_DONE);
        send_attempt(1, index, 1, STATE_RUNNING);
        send_attempt(1, index, 2, STATE_RUNNING);
    }
    commit();
    assert_stored(1, STATE_INTERRUPTED, "0-2,4,6-8");
}

/* Node 4 leaves at `ms`, and an attempt on nodes 4 to 6 starts then and ends 5 ms later. */
static void send_timed_records(int64_t ms, bool commits_between)
{
    struct message start = {
        .type = RECORD_ATTEMPT, .job = 1, .value = 1, .rank = STATE_RUNNING, .node = 4, .number = ms};
    struct message end = start;
    buffer_append_text(&start.tail, "5-6");
    send_record(start);
    if (commits_between)
        commit();
    end.rank = STATE_DONE;
    end.number += 5;
    struct wire wire = wire_writer(&end.tail);
    account_transfer_figures(&wire, &(struct account){0});
    send_record(end);
    for (int has_left = 0; has_left <= 1; has_left++) {
        struct message node = {.type = RECORD_NODE, .job = 1, .node = 77};
        wire = wire_writer(&node.tail);
        stay_transfer(&wire, &(struct stay){1, 4, "n4", "cloud", 2, 10, has_left * ms, has_left});
        send_record(node);
    }
    commit();
}

TEST(a_replay_moves_no_time)
{
    rig_start();
    start_job(WORKFLOW);
    send_timed_records(1000, true);
    send_timed_records(2000, false);
    struct logs_request request = {.step = EVERY_STEP};
    struct message question = {.type = MESSAGE_USAGE, .serial = RIG_SERIAL, .job = 1};
    struct wire wire = wire_writer(&question.tail);
    logs_request_transfer(&wire, &request);
    link_send(rig.link, &question);
    wire = message_reader(expect(MESSAGE_USAGE, 1));
    logs_request_transfer(&wire, &request);
    struct account account = {0};
    account_transfer(&wire, &account);
    assert_true(wire_finish(&wire) && account.started_ms == 1000 && account.ended_ms == 1005);
    assert_true(account.node == 4 && idset_count(&account.other_nodes) == 2);
    account_clear(&account);

    send_plain(MESSAGE_CHRONICLE, 1, 0);
    wire = message_reader(expect(MESSAGE_CHRONICLE, 1));
    struct chronicle chronicle = {0};
    chronicle_transfer(&wire, &chronicle);
    assert_true(chronicle.stay_count == 1 && chronicle.stays->left_ms == 1000 && chronicle.stays->was_lost);
    chronicle_clear(&chronicle);
}

/* Returns the format afterwards. */
static int change_store(int64_t job, const char *sql)
{
    sqlite3 *database;
    sqlite3_stmt *row;
    assert_int_equal(sqlite3_open(job_path(job, "store.db"), &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database, "PRAGMA user_version", -1, &row, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    int format = sqlite3_column_int(row, 0);
    sqlite3_finalize(row);
    sqlite3_close(database);
    return format;
}

TEST(an_old_format_changes_only_when_a_run_begins)
{
    rig_start();
    start_job(WORKFLOW);
    send_output(1, 5, 1, "old ");
    end_job(1);
    change_store(
        1, "DROP INDEX steps_by_position;"
           "DROP TABLE marks; DROP TABLE runs; DROP TABLE nodes; ALTER TABLE steps DROP needs;"
           "ALTER TABLE attempts DROP figures; ALTER TABLE attempts DROP started; ALTER TABLE attempts DROP "
           "ended;"
           "ALTER TABLE attempts DROP node; ALTER TABLE attempts DROP other_nodes; PRAGMA user_version = 1");
    assert_logs(1, "old ");
    assert_claimed(1, 2, STATE_INTERRUPTED, true, 0);
    end_job(1);
    assert_int_equal(change_store(1, ""), 1);
    assert_claimed(1, 2, STATE_INTERRUPTED, true, 0);
    send_begin(1, 2, WORKFLOW);
    expect(RECORD_BEGIN, 1);
    send_output(1, 5, 1, "new");
    end_job(1);
    assert_logs(1, "old new");
    assert_int_equal(change_store(1, ""), 2);
    change_store(1, "PRAGMA user_version = 3");
    send_claim(1);
    expect_text(MESSAGE_REFUSED, 1, "newer Muster");
    assert_int_equal(owner_of(1).state, OWNER_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_job_is_owned_from_its_beginning_to_its_end),
        RIG_TEST(no_id_is_given_twice),
        RIG_TEST(a_claim_gives_the_history_and_may_be_repeated),
        RIG_TEST(repeats_are_dropped_for_each_sender_and_run),
        RIG_TEST(a_direct_launch_gets_its_store_later_and_cannot_be_resumed),
        RIG_TEST(a_standing_instance_has_its_jobs_while_it_has_its_address),
        RIG_TEST(many_jobs_take_few_descriptors),
        RIG_TEST(the_log_stays_short_though_the_store_is_closed_after_each_commit),
        RIG_TEST(usage_comes_in_pages_and_a_repeated_start_keeps_the_figures),
        RIG_TEST(an_attempts_last_end_stands_in_any_order_and_over_any_commits),
        RIG_TEST(a_replay_moves_no_time),
        RIG_TEST(an_old_format_changes_only_when_a_run_begins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
