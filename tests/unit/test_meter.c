/* The meter, on real processes. As root everything runs twice, the second time without privileges. */
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/keeper/cgroups.h"
#include "runtime/keeper/children.h"
#include "runtime/meter/room.h"
#include "tests/unit/meter_rig.h"
#include "tests/unit/unit.h"

#define NOBODY 65534
#define OFTEN_MS 20
#define NEVER_MS 3600000

#define assert_near(value, expected, percent) \
    assert_in_range(value, (expected) * (100 - (percent)) / 100, (expected) * (100 + (percent)) / 100)

static void start_afresh(void)
{
    assert_int_equal(rig_tear_down(NULL), 0);
    assert_int_equal(rig_set_up(NULL), 0);
}

static struct usage usage_of(int trial)
{
    return tally_read(rig_trial(trial)->tally);
}

/* Runs `check` in a new rig under each gatherer from `first` that is available. */
static void under_each(enum gatherer first, int64_t interval_ms, void (*check)(void))
{
    for (enum gatherer gatherer = first; gatherer < GATHERER_COUNT; gatherer++) {
        start_afresh();
        if (rig_use(gatherer, interval_ms))
            check();
    }
}

static void need_cgroups(void)
{
    if (!rig_use(GATHERER_CGROUP, OFTEN_MS))
        skip();
}

static void check_profile(enum gatherer first, enum gatherer second)
{
    struct error error;
    if (meter_probe(rig.meter, second, &error) < 0 || !rig_use(first, OFTEN_MS))
        return;
    rig_start(
        rig_trial(0),
        rig.file_is_on_disk
            ? "touch 40 write 30 child burn 40 end say wait touch 40 write 30 burn 100 say wait free say"
            : "touch 40 child burn 40 end say wait touch 40 burn 100 say wait free say");
    rig_hear();
    struct usage before = usage_of(0);
    assert_true(rig_use(second, OFTEN_MS / 2));
    struct usage after = usage_of(0);
    assert_in_range(after.cpu_us, before.cpu_us,
                    first == GATHERER_RUSAGE ? INT64_MAX : before.cpu_us + 40000);
    if (first != GATHERER_RUSAGE || second != GATHERER_RUSAGE)
        assert_near(after.peak_memory_bytes, 40 * MB, 5);
    rig_release(1);
    rig_hear();
    if (second != GATHERER_RUSAGE)
        assert_near(usage_of(0).memory_bytes, 80 * MB, 5);
    rig_release(1);
    int64_t cpu_us = rig_hear().cpu_us;
    rig_finish();
    struct usage usage = usage_of(0);
    /* It cannot tell what its own exit costs. */
    assert_in_range(usage.cpu_us, cpu_us * 97 / 100, cpu_us * 103 / 100 + 20000);
    assert_near(usage.peak_memory_bytes, 80 * MB, 5);
    assert_int_equal(usage.peak_task_bytes, usage.peak_memory_bytes);
    assert_int_equal(usage.memory_bytes + rig.failures, 0);
    if (rig.file_is_on_disk && usage.written_bytes)
        assert_near(usage.written_bytes, 60 * MB, 10);
    assert_int_equal(usage.gatherer_count, first == second ? 1 : 2);
    assert_int_equal(usage.gatherers[0], first);
    assert_int_equal(usage.gatherers[usage.gatherer_count - 1], second);
}

TEST(a_known_profile_is_reported_under_each_gatherer_and_switch)
{
    for (enum gatherer first = GATHERER_RUSAGE; first < GATHERER_COUNT; first++) {
        for (enum gatherer second = GATHERER_RUSAGE; second < GATHERER_COUNT; second++) {
            start_afresh();
            check_profile(first, second);
        }
    }
}

static void check_last_moments(void)
{
    rig_start(rig_trial(0), "child burn 20 end child burn 20 end orphan burn 20 end touch 100");
    rig_finish();
    assert_true(usage_of(0).cpu_us >= 60000);
    assert_near(usage_of(0).peak_memory_bytes, 100 * MB, 5);
}

TEST(short_children_and_a_last_moment_peak_are_recorded)
{
    under_each(GATHERER_AUTO, NEVER_MS, check_last_moments);
}

static void check_small_tasks(void)
{
    rig_start(rig_trial(0), "");
    rig_start(rig_trial(1), "touch 30");
    rig_finish();
    assert_in_range(usage_of(0).peak_memory_bytes, 1, 2 * MB);
    assert_near(usage_of(1).peak_memory_bytes, 30 * MB, 5);
}

/* It runs last, since this process's peak never comes down again. */
TEST(a_task_does_not_inherit_its_parents_peak)
{
    void *ballast = mmap(NULL, 64 * MB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    under_each(GATHERER_AUTO, OFTEN_MS, check_small_tasks);
    munmap(ballast, 64 * MB);
}

static void check_tasks_together(void)
{
    rig_start(rig_trial(0), "touch 40 say wait");
    rig_start(rig_trial(0), "touch 60 say wait");
    rig_hear();
    rig_hear();
    usage_of(0); /* a peak of several tasks is sure to be seen only by a sample */
    rig_release(2);
    rig_finish();
    assert_near(usage_of(0).peak_memory_bytes, 100 * MB, 5);
    assert_near(usage_of(0).peak_task_bytes, 60 * MB, 5);
}

TEST(tasks_peaks_are_summed)
{
    under_each(GATHERER_RUSAGE, OFTEN_MS, check_tasks_together);
}

static void check_sharing(void)
{
    rig_start(rig_trial(0), "touch 24 share 24 fork read say wait end fork read say wait end say wait");
    for (int i = 0; i < 3; i++)
        rig_hear();
    RIG_UNTIL(usage_of(0).memory_bytes >= 47 * MB);
    rig_release(3);
    rig_finish();
    assert_near(usage_of(0).peak_memory_bytes, 48 * MB, 5);
}

TEST(shared_pages_count_once)
{
    under_each(GATHERER_PROC, OFTEN_MS, check_sharing);
}

static void check_mapped_file(void)
{
    rig_start(rig_trial(0), "touch 30 write 40 map 40 say wait");
    rig_hear();
    assert_near(usage_of(0).memory_bytes, 30 * MB, 5);
    rig_release(1);
    rig_finish();
    assert_near(usage_of(0).peak_memory_bytes, 30 * MB, 5);
}

TEST(a_mapped_file_does_not_count)
{
    if (!rig.file_is_on_disk)
        skip();
    under_each(GATHERER_PROC, OFTEN_MS, check_mapped_file);
}

static void check_orphans(void)
{
    rig_start(rig_trial(0), "wait");
    rig_start(rig_trial(1), "wait");
    rig_start(rig_trial(1), "orphan session touch 30 burn 50 say wait end");
    int64_t cpu_us = rig_hear().cpu_us;
    assert_near(usage_of(1).memory_bytes, 30 * MB, 5);
    rig_release(3);
    rig_finish();
    assert_in_range(usage_of(1).cpu_us, cpu_us, cpu_us * 19 / 10);
    assert_true(usage_of(0).peak_memory_bytes < 4 * MB);
}

TEST(an_orphan_in_its_own_session_is_found_by_its_mark)
{
    under_each(GATHERER_PROC, NEVER_MS, check_orphans);
}

static void check_unawaited(void)
{
    rig_start(rig_trial(0), "ignore child burn 80 say wait end say wait");
    rig_hear();
    usage_of(0);
    rig_release(1);
    rig_hear();
    usage_of(0);
    rig_start(rig_trial(0), "burn 1");
    rig_release(1);
    rig_finish();
    assert_true(usage_of(0).cpu_us >= 60000);
}

TEST(a_child_that_nobody_waits_for_is_counted)
{
    under_each(GATHERER_PROC, OFTEN_MS, check_unawaited);
}

TEST(a_task_that_is_not_dumpable_is_still_measured)
{
    assert_true(rig_use(GATHERER_PROC, OFTEN_MS));
    rig_start(rig_trial(0), "hide touch 60 fork say wait end say wait");
    rig_hear();
    rig_hear();
    assert_in_range(usage_of(0).memory_bytes, 0, 63 * MB);
    rig_release(2);
    rig_finish();
    assert_near(usage_of(0).peak_memory_bytes, 60 * MB, 5);
}

TEST(auto_makes_a_cgroup_only_for_a_task_that_lasts)
{
    assert_true(rig_use(GATHERER_AUTO, NEVER_MS));
    rig_start(rig_trial(0), "touch 30 say wait");
    rig_hear();
    assert_int_equal(usage_of(0).gatherers[0], GATHERER_PROC);
    assert_int_equal(usage_of(0).gatherer_count, 1);
    struct error error;
    if (meter_probe(rig.meter, GATHERER_CGROUP, &error) < 0) {
        assert_contains(error.text, "\"cgroup\" is unavailable: ");
        assert_false(rig_use(GATHERER_CGROUP, OFTEN_MS));
        return;
    }
    assert_true(rig_use(GATHERER_AUTO, 1));
    RIG_UNTIL(usage_of(0).gatherers[1] == GATHERER_CGROUP);
    assert_near(usage_of(0).memory_bytes, 30 * MB, 5);
}

static void check_limit(void)
{
    tally_set_memory(rig_trial(0)->tally, 0, 24 * MB);
    pid_t modest =
        rig_start(rig_trial(0), rig.file_is_on_disk ? "touch 8 write 30 say wait" : "touch 8 say wait");
    rig_hear();
    rig_start(rig_trial(0), "fork touch 16 wait end fork touch 16 wait end wait");
    RIG_UNTIL(rig.out_of_memory_endings == 1);
    assert_int_equal(kill(modest, 0), 0);
    assert_int_equal(rig_trial(0)->named_task, 1);
    assert_contains(rig_trial(0)->named_why, "memory-limit is 24");
}

TEST(a_task_beyond_its_limit_runs_out_of_memory)
{
    under_each(GATHERER_AUTO, OFTEN_MS, check_limit);
}

TEST(the_kernel_holds_a_task_to_its_limit_from_the_start)
{
    need_cgroups();
    assert_true(rig_use(GATHERER_RUSAGE, NEVER_MS));
    tally_set_memory(rig_trial(0)->tally, 0, 16 * MB);
    rig_start(rig_trial(0), "touch 32");
    rig_finish();
    assert_int_equal(rig.out_of_memory_endings, 1);
    assert_int_equal(rig.failures, 1);
}

static void check_changed_limit(void)
{
    struct trial *trial = rig_trial(0);
    tally_set_memory(trial->tally, 0, 16 * MB);
    rig_start(trial, "say wait touch 32 say wait");
    rig_hear();
    tally_set_memory(trial->tally, 0, 64 * MB);
    rig_release(1);
    rig_hear();
    assert_null(trial->named_why);
    tally_set_memory(trial->tally, 0, 24 * MB);
    RIG_UNTIL(rig.out_of_memory_endings == 1);
}

TEST(a_limit_can_be_raised_and_lowered)
{
    under_each(GATHERER_RUSAGE, NEVER_MS, check_changed_limit);
}

TEST(memory_from_before_a_limit_counts_towards_it)
{
    rig_start(rig_trial(0), "touch 20 say wait touch 20 wait");
    rig_hear();
    tally_set_memory(rig_trial(0)->tally, 0, 32 * MB);
    rig_release(1);
    RIG_UNTIL(rig.out_of_memory_endings == 1);
}

TEST(a_peak_that_is_seen_only_afterwards_is_no_kill)
{
    rig_start(rig_trial(0), "touch 60 free say wait");
    rig_hear();
    tally_set_memory(rig_trial(0)->tally, 0, 16 * MB);
    rig_turn();
    rig_release(1);
    rig_finish();
    assert_int_equal(rig.out_of_memory_endings + rig.failures, 0);
    assert_near(usage_of(0).peak_task_bytes, 60 * MB, 5);
}

TEST(excess_over_a_reservation_is_told)
{
    assert_true(rig_use(GATHERER_PROC, OFTEN_MS));
    struct trial *trial = rig_trial(0);
    tally_set_memory(trial->tally, 10 * MB, 0);
    rig_start(trial, "wait");
    rig_start(trial, "touch 50 wait");
    RIG_UNTIL(trial->excess_bytes > 24 * MB);
    assert_true(trial->excess_bytes < 42 * MB);
    tally_set_memory(trial->tally, 64 * MB, 0);
    RIG_UNTIL(trial->excess_bytes == 0);
    assert_in_range(trial->excess_reports, 2, 3);
}

TEST(tasks_are_blamed_only_for_a_shortage_that_they_made)
{
    struct room roomy = {16384 * MB, 4096 * MB}, tight = {16384 * MB, 400 * MB};
    assert_true(room_blames_tasks(tight, 8192 * MB, 100 * MB));
    assert_false(room_blames_tasks(roomy, 8192 * MB, 0));
    assert_false(room_blames_tasks(tight, 0, 0));
    assert_false(room_blames_tasks(tight, 200 * MB, 0));
    assert_false(room_blames_tasks(tight, 1024 * MB, 8192 * MB));
}

static char *enclosure;

/* Puts this process into a group of 256M beneath its own, which version 2 would not allow. */
static int enter_enclosure(void **state)
{
    bool unified = false;
    char *own = cgroups_own_folder("memory", &unified);
    enclosure = own && !unified ? xasprintf("%s/muster-test-%d", own, getpid()) : NULL;
    free(own);
    if (enclosure && mkdir(enclosure, 0755) < 0) {
        free(enclosure);
        enclosure = NULL;
    }
    if (enclosure && (cgroups_write(enclosure, "memory.limit_in_bytes", "256M") < 0 ||
                      cgroups_write(enclosure, "cgroup.procs", "0") < 0))
        return -1;
    return rig_set_up(state);
}

static int leave_enclosure(void **state)
{
    int result = rig_tear_down(state);
    if (enclosure &&
        (cgroups_write(enclosure, "../cgroup.procs", "0") < 0 || !cgroups_remove_folder(enclosure)))
        result = -1;
    free(enclosure);
    return result;
}

TEST(a_full_node_ends_the_task_furthest_over_its_reservation)
{
    if (!enclosure)
        skip();
    assert_true(rig_use(GATHERER_PROC, OFTEN_MS));
    tally_set_memory(rig_trial(0)->tally, 160 * MB, 0);
    tally_set_memory(rig_trial(1)->tally, 8 * MB, 0);
    rig_start(rig_trial(1), "touch 20 say wait");
    rig_start(rig_trial(1), "touch 70 say wait");
    rig_start(rig_trial(0), "touch 110 say wait");
    for (int i = 0; i < 3; i++)
        rig_hear();
    /* In small steps, so that the meter sees the margin before the kernel sees the end. */
    for (int i = 0; i < 12 && !rig_trial(1)->named_why; i++) {
        rig_start(rig_trial(0), "touch 4 say wait");
        rig_hear();
        for (int64_t until = now_ms() + OFTEN_MS; now_ms() <= until;)
            rig_turn();
    }
    RIG_UNTIL(rig.out_of_memory_endings == 1);
    assert_null(rig_trial(0)->named_why);
    assert_int_equal(rig_trial(1)->named_task, 1);
    assert_contains(rig_trial(1)->named_why, "more than it reserved");
}

TEST(a_keeper_can_remove_the_cgroups)
{
    need_cgroups();
    rig_start(rig_trial(0), "say wait");
    rig_hear();
    children_kill(rig.watch, NULL);
    bool unified = false;
    char *own = cgroups_own_folder("memory", &unified);
    char *home = unified ? path_join(own, "..") : path_join(own, rig.name);
    assert_int_equal(access(home, F_OK), 0);
    cgroups_remove(rig.name);
    assert_int_equal(access(home, F_OK), -1);
    free(home);
    free(own);
}

static hwloc_const_cpuset_t same_cpus(void *context, int task)
{
    (void)task;
    return context;
}

static int count_threads_on(pid_t pid, const cpu_set_t *wanted)
{
    char *path = xasprintf("/proc/%d/task", pid);
    struct idset threads = {0};
    list_numbered(path, "", &threads);
    for (int64_t thread = IDSET_NONE; (thread = idset_next(&threads, thread)) != IDSET_NONE;) {
        cpu_set_t cpus;
        assert_int_equal(sched_getaffinity((pid_t)thread, sizeof cpus, &cpus), 0);
        assert_true(CPU_EQUAL(&cpus, wanted));
    }
    int count = (int)idset_count(&threads);
    idset_clear(&threads);
    free(path);
    return count;
}

TEST(rebinding_reaches_every_thread_of_every_descendant)
{
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    if (CPU_COUNT(&all) < 2)
        skip();
    pid_t bystander = rig_start(rig_trial(1), "wait");
    rig_start(rig_trial(0), "orphan session thread wait end say wait end "
                            "thread fork thread wait end say wait end wait end say wait");
    pid_t pids[] = {(pid_t)rig_hear().pid, (pid_t)rig_hear().pid, (pid_t)rig_hear().pid};
    int cpu = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_only(cpus, (unsigned)cpu);
    struct error error;
    assert_int_equal(tally_rebind(rig_trial(0)->tally, same_cpus, cpus, &error), 0);
    for (size_t i = 0; i < COUNT_OF(pids); i++)
        assert_int_equal(count_threads_on(pids[i], &one), 2);
    assert_int_equal(count_threads_on(bystander, &all), 1);
    assert_int_equal(tally_rebind(rig_trial(0)->tally, same_cpus, NULL, &error), 0);
    assert_int_equal(count_threads_on(pids[0], &all), 2);
    hwloc_bitmap_only(cpus, 8000);
    assert_int_equal(tally_rebind(rig_trial(0)->tally, same_cpus, cpus, &error), -1);
    assert_contains(error.text, "cannot bind thread");
    hwloc_bitmap_free(cpus);
}

TEST(usage_travels_and_adds_up)
{
    struct usage sent = {5, 10, 300, 200, 100, 7, 8, {GATHERER_PROC, GATHERER_CGROUP}, 2}, got = {0};
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    usage_transfer(&wire, &sent);
    wire = wire_reader(bytes.data, bytes.length);
    usage_transfer(&wire, &got);
    assert_true(wire_finish(&wire));
    usage_add(&got, &(struct usage){4, 1, 30, 250, 10, 1, 2, {GATHERER_RUSAGE, GATHERER_PROC}, 2});
    struct usage sum = {5, 11, 330, 250, 110, 8, 10, {GATHERER_PROC, GATHERER_CGROUP, GATHERER_RUSAGE}, 3};
    assert_memory_equal(&got, &sum, sizeof sum);
    uint64_t seed = 8;
    for (int i = 0; i < 1000; i++) {
        bytes.data[random_below(&seed, (int64_t)bytes.length)] = (char)random_below(&seed, 8);
        got = (struct usage){0};
        wire = wire_reader(bytes.data, bytes.length);
        usage_transfer(&wire, &got);
        usage_add(&sum, &got);
        assert_true(sum.gatherer_count == 3 && got.cpu_us >= 0);
    }
    buffer_clear(&bytes);
}

#define RIGGED(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

static int run_all(const char *title)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_travels_and_adds_up),
        cmocka_unit_test(tasks_are_blamed_only_for_a_shortage_that_they_made),
        RIGGED(a_known_profile_is_reported_under_each_gatherer_and_switch),
        RIGGED(short_children_and_a_last_moment_peak_are_recorded),
        RIGGED(tasks_peaks_are_summed),
        RIGGED(shared_pages_count_once),
        RIGGED(a_mapped_file_does_not_count),
        RIGGED(an_orphan_in_its_own_session_is_found_by_its_mark),
        RIGGED(a_child_that_nobody_waits_for_is_counted),
        RIGGED(a_task_that_is_not_dumpable_is_still_measured),
        RIGGED(auto_makes_a_cgroup_only_for_a_task_that_lasts),
        RIGGED(a_task_beyond_its_limit_runs_out_of_memory),
        RIGGED(the_kernel_holds_a_task_to_its_limit_from_the_start),
        RIGGED(a_limit_can_be_raised_and_lowered),
        RIGGED(memory_from_before_a_limit_counts_towards_it),
        RIGGED(a_peak_that_is_seen_only_afterwards_is_no_kill),
        RIGGED(excess_over_a_reservation_is_told),
        cmocka_unit_test_setup_teardown(a_full_node_ends_the_task_furthest_over_its_reservation,
                                        enter_enclosure, leave_enclosure),
        RIGGED(a_keeper_can_remove_the_cgroups),
        RIGGED(rebinding_reaches_every_thread_of_every_descendant),
        RIGGED(a_task_does_not_inherit_its_parents_peak),
    };
    return cmocka_run_group_tests_name(title, tests, NULL, NULL);
}

/* Where it can, it also hides from itself, in a mount namespace of its own, what it may not trace. */
static int run_without_privileges(void)
{
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("proc", "/proc", "proc", 0, "hidepid=invisible");
    if (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0)
        return 0;
    prctl(PR_SET_DUMPABLE, 1);
    return run_all("without privileges");
}

/* Each run has a process of its own, which starts with no peak of the test runner's. */
int main(void)
{
    rig_prepare();
    int failures = 0;
    for (int run = 0; run < (geteuid() == 0 ? 2 : 1); run++) {
        int status = 1;
        fflush(stdout);
        pid_t pid = fork();
        if (pid == 0)
            return run ? run_without_privileges() : run_all("as started");
        waitpid(pid, &status, 0);
        failures += status != 0;
    }
    return failures;
}
