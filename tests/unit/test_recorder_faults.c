/* The recorder under SIGKILL, a full disk, damage and takeover. */
#include "tests/unit/recorder_rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"

/* Resumes a job, as a controller does whose journal has or has not got the answer to its claim. */
static void resume(int64_t job, int64_t run)
{
    if (access(job_path(job, "claimed"), F_OK) < 0) {
        send_claim(job);
        assert_int_equal(expect(RECORD_CLAIM, job)->number, run);
        close(open(job_path(job, "claimed"), O_WRONLY | O_CREAT, 0600));
    }
    send_begin(job, run, WORKFLOW);
    expect(RECORD_BEGIN, job);
}

/* Two runs of job 1, and a direct launch beside them. */
static void play(void)
{
    send_begin(1, 1, SOLE);
    send_begin(2, 1, DIRECT);
    expect(RECORD_BEGIN, 1);
    expect(RECORD_BEGIN, 2);
    send_attempt(1, 0, 1, STATE_RUNNING);
    send_output(1, 5, 1, "one ");
    send_commit(1, "all");
    expect(RECORD_COMMIT, 0);
    send_output(1, 6, 1, "two ");
    send_output(1, 5, 2, "three ");
    send_outcome(1, STATE_FAILED);
    send_outcome(2, STATE_DONE);
    end_job(1);
    end_job(2);
    resume(1, 2);
    send_output(1, 5, 1, "four");
    send_commit(0, " and more");
    expect(RECORD_COMMIT, 0);
    send_outcome(1, STATE_DONE);
    end_job(1);
}

/* Plays in a child that is killed after `delay_us`, unless it has finished, which is returned. */
static bool play_until(int64_t delay_us)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        timer_t timer;
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        rig_start();
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
        timer_settime(timer, 0,
                      &(struct itimerspec){.it_value = {delay_us / 1000000, delay_us % 1000000 * 1000 + 1}},
                      NULL);
        play();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status == 0;
}

static void assert_played(void)
{
    assert_stored(1, STATE_DONE, "0-9");
    assert_stored(2, STATE_DONE, "0-9");
    assert_logs(1, "one two three four");
    assert_journal("all and more");
    assert_true(owner_of(1).state == OWNER_NONE && owner_of(2).state == OWNER_NONE);
    assert_true(state_has_job(rig.tenancy.state, 1, "4:flow"));
}

TEST(all_may_be_sent_again_after_sigkill_at_any_moment)
{
    const char *repeats = getenv("TEST_REPEATS");
    for (uint64_t round = 0; round < (repeats ? strtoull(repeats, NULL, 10) : 10); round++) {
        struct error error;
        uint64_t seed = round;
        rig_tear_down(state);
        rig_set_up(state);
        rig_stand("here");
        for (int job = 1; job <= 2; job++)
            assert_int_equal(state_claim_job(rig.tenancy.state, &error), job);
        /* The delay grows, so that the kills spread over the whole play on a machine of any speed. */
        for (int64_t delay_us = 100; !play_until(delay_us); delay_us += random_below(&seed, delay_us))
            for (int job = 1; job <= 2; job++)
                if (state_has_job(rig.tenancy.state, job, NULL))
                    store_close(must(store_open(job_path(job, ""), STORE_READ, &error)));
        rig_start();
        assert_played();
        play();
        assert_played();
    }
}

/* It holds for the test's own output too, so a failure may go unprinted. */
static void limit_files(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void make_room(void)
{
    limit_files(RLIM_INFINITY);
    assert_int_equal(expect(RECORD_STALLED, 0)->tail.length, 0);
}

TEST(a_full_disk_delays_answers_and_loses_nothing)
{
    rig_stand("here");
    rig_start();
    start_job(WORKFLOW);
    start_job(WORKFLOW);
    send_output(1, 5, 1, "before ");
    commit();
    start_job(DIRECT);
    send_claim(0);
    expect(RECORD_CLAIM, 4);

    limit_files(10000);
    send_output(1, 5, 2, "during ");
    send_commit(1, "all");
    expect_text(RECORD_STALLED, 0, "File too large");
    send_outcome(2, STATE_DONE);
    send_plain(RECORD_END, 2, 0);
    send_output(1, 5, 3, "and later");
    send_claim(0);
    expect_text(MESSAGE_REFUSED, 0, "File too large");
    send_begin(4, 1, WORKFLOW);
    expect_text(MESSAGE_REFUSED, 4, "File too large");
    assert_logs(1, "before ");
    assert_journal("");
    assert_int_equal(owner_of(2).state, OWNER_HERE);

    make_room();
    expect(RECORD_COMMIT, 0);
    expect(RECORD_END, 2);
    assert_logs(1, "before during and later");
    assert_stored(2, STATE_DONE, "0-9");
    assert_journal("all");
    assert_false(state_has_job(rig.tenancy.state, 4, NULL));
    assert_int_equal(start_job(WORKFLOW), 5);
}

TEST(a_restart_on_a_full_disk_refuses_no_job_that_had_begun)
{
    rig_stand("here");
    rig_start();
    start_job(DIRECT);
    start_job(WORKFLOW);
    end_job(2);
    resume(2, 2);
    limit_files(10000);
    for (int round = 0; round < 2; round++) {
        rig_start();
        send_begin(1, 1, DIRECT);
        expect(RECORD_BEGIN, 1);
        send_commit(0, "");
        expect_text(RECORD_STALLED, 0, "File too large");
        resume(2, 2);
        send_attempt(2, 7, 1, STATE_DONE);
        assert_stored(1, STATE_INTERRUPTED, "");
    }
    make_room();
    expect(RECORD_COMMIT, 0);
    assert_stored(2, STATE_INTERRUPTED, "7");
}

TEST(the_journal_is_copied_once_when_there_is_room)
{
    static char large[20000];
    memset(large, 'x', sizeof large - 1);
    rig_start();
    limit_files(10000);
    send_commit(0, large);
    expect_text(RECORD_STALLED, 0, "File too large");
    make_room();
    expect(RECORD_COMMIT, 0);
    assert_journal(large);
}

TEST(a_lost_store_fails_only_its_job)
{
    rig_start();
    for (int job = 1; job <= 4; job++)
        start_job(WORKFLOW);
    commit();
    rig_start();
    for (int job = 1; job <= 4; job++)
        send_plain(RECORD_ADOPT, job, 1);
    commit();
    struct error error;
    assert_int_equal(truncate(job_path(1, "store.db"), 0), 0);
    remove_tree(job_path(2, ""));
    assert_int_equal(owner_take(job_path(3, ""), 1, "there", getpid(), &error), 2);
    for (int job = 1; job <= 4; job++)
        send_attempt(job, 1, 1, STATE_DONE);
    send_commit(0, "");
    /* A heartbeat may find one of them first. */
    while (rig.received < rig.taken + 3)
        event_base_loop(rig.base, EVLOOP_ONCE);
    for (int i = 0; i < 3; i++) {
        int64_t job = rig.inbox[rig.taken].job;
        expect_text(RECORD_FAILED, job, job == 1 ? "damaged" : job == 2 ? "removed" : "taken over");
    }
    expect(RECORD_COMMIT, 0);
    for (int job = 1; job <= 4; job++) {
        send_attempt(job, 2, 1, STATE_DONE);
        end_job(job);
    }
    assert_stored(3, STATE_INTERRUPTED, "");
    assert_int_equal(owner_of(3).state, OWNER_HERE);
    assert_stored(4, STATE_INTERRUPTED, "1-2");
}

static void fill_with_zeroes(int64_t job, const char *name, off_t size)
{
    assert_int_equal(truncate(job_path(job, name), 0), 0);
    assert_int_equal(truncate(job_path(job, name), size), 0);
}

TEST(a_repeated_beginning_remakes_what_a_machines_crash_has_lost)
{
    static const enum kind kinds[] = {WORKFLOW, WORKFLOW, WORKFLOW, WORKFLOW, DIRECT, DIRECT};
    rig_stand("here");
    rig_start();
    for (int job = 1; job <= 6; job++)
        send_attempt(start_job(kinds[job - 1]), 1, 1, STATE_RUNNING);
    commit();
    rig_stand("here");
    state_withdraw_job(job_path(1, ""));
    fill_with_zeroes(2, "key", 0);
    fill_with_zeroes(2, "store.db", 0);
    fill_with_zeroes(3, "store.db", 4096);
    fill_with_zeroes(4, "store.db-wal", 100);
    remove_tree(job_path(5, ""));
    fill_with_zeroes(6, "store.db", 4096);
    assert_false(state_has_job(rig.tenancy.state, 2, NULL));
    assert_stored(6, STATE_INTERRUPTED, "");
    rig_start();
    for (int job = 1; job <= 6; job++) {
        send_begin(job, 1, kinds[job - 1]);
        expect(RECORD_BEGIN, job);
        send_attempt(job, 1, 1, STATE_DONE);
        end_job(job);
        assert_true(state_has_job(rig.tenancy.state, job, job <= 4 ? "4:flow" : "exec flow"));
        assert_stored(job, STATE_INTERRUPTED, "1");
    }
}

/* These stand in for the C library's, and so count SQLite's too. */
static atomic_int syncs;

int fsync(int fd)
{
    syncs++;
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    syncs++;
    return (int)syscall(SYS_fdatasync, fildes);
}

static int syncs_of_commit(int code)
{
    send_commit(code, "entry");
    expect(RECORD_COMMIT, 0);
    return atomic_exchange(&syncs, 0);
}

TEST(a_store_is_synced_for_a_result_and_before_the_journal_forgets_it)
{
    rig_stand("here");
    rig_start();
    syncs_of_commit(1);
    int of_restart = syncs_of_commit(1);
    send_outcome(start_job(DIRECT), STATE_DONE);
    end_job(1);
    assert_int_equal(syncs_of_commit(0), 1);
    send_attempt(start_job(WORKFLOW), 1, 1, STATE_RUNNING);
    assert_int_equal(syncs_of_commit(0), 2);
    send_attempt(2, 1, 1, STATE_DONE);
    assert_true(syncs_of_commit(0) > 2);
    assert_int_equal(syncs_of_commit(1), of_restart);

    start_job(DIRECT);
    assert_int_equal(syncs_of_commit(0), 1);
    assert_true(syncs_of_commit(1) > of_restart);
    start_job(WORKFLOW);
    syncs_of_commit(0);
    rig_start();
    send_plain(RECORD_ADOPT, 4, 1);
    syncs_of_commit(0);
    assert_true(syncs_of_commit(1) > of_restart);
}

TEST(an_instance_that_was_succeeded_writes_nothing_more)
{
    rig_stand("here");
    rig_start();
    start_job(WORKFLOW);
    struct error error;
    char *folder = state_instance_folder(rig.tenancy.state);
    assert_int_equal(owner_take(folder, 1, "here", getpid(), &error), 2);
    free(folder);
    send_attempt(1, 1, 1, STATE_DONE);
    send_commit(1, "all");
    send_plain(RECORD_END, 1, 0);
    expect_text(RECORD_FAILED, 0, "taken over");
    expect_text(MESSAGE_REFUSED, 1, "taken over");
    assert_stored(1, STATE_INTERRUPTED, "");
    assert_int_equal(owner_of(1).state, OWNER_HERE);
    assert_journal("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(all_may_be_sent_again_after_sigkill_at_any_moment),
        RIG_TEST(a_lost_store_fails_only_its_job),
        RIG_TEST(a_repeated_beginning_remakes_what_a_machines_crash_has_lost),
        RIG_TEST(a_store_is_synced_for_a_result_and_before_the_journal_forgets_it),
        RIG_TEST(an_instance_that_was_succeeded_writes_nothing_more),
        RIG_TEST(a_full_disk_delays_answers_and_loses_nothing),
        RIG_TEST(a_restart_on_a_full_disk_refuses_no_job_that_had_begun),
        RIG_TEST(the_journal_is_copied_once_when_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
