/* Finding the allocation, from the variables that each scheduler documents. */
#include <sys/wait.h>
#include <time.h>
#include <utime.h>

#include "runtime/providers/host_names.h"
#include "tests/unit/provider_fixture.h"

#define SLURM                                                                                                \
    "SLURM_JOB_ID=7;SLURM_JOB_NODELIST=a[08-10];SLURM_JOB_CPUS_PER_NODE=8(x2),4;SLURM_TASKS_PER_NODE=2(x2)," \
    "1;"
#define SLURM_HOSTS "slurm a08/8 a09/8 a10/4"
#define FLUX "FLUX_URI=local:///nowhere;"
#define FLUX_HOSTS "flux f1 f2#1 f2#2"

static void finds(const char *variables, const char *expected)
{
    use_variables(variables);
    struct allocation allocation = {0};
    struct error error;
    if (allocation_find(&allocation, &error) < 0)
        fail_msg("%s: %s", variables, error.text);
    assert_allocation(&allocation, expected);
    allocation_clear(&allocation);
}

static void refuses(const char *variables, const char *words)
{
    use_variables(variables);
    struct allocation allocation = {0};
    struct error error;
    assert_int_equal(allocation_find(&allocation, &error), -1);
    assert_contains(error.text, words);
    assert_contains(error.text, "--hosts");
    allocation_clear(&allocation);
}

static void mock_flux(void)
{
    write_file("flux", "#!/bin/sh\ntest \"$*\" = 'getattr hostlist' && echo 'f[1-2,2]'\n");
}

TEST(with_no_scheduler_it_is_this_machine)
{
    finds("", "here ~");
    finds("SLURM_JOB_ID=7;SLURM_JOB_NODELIST=;PBS_JOBID=3", "here ~");
}

TEST(a_muster_task_never_sees_the_outer_scheduler)
{
    finds(SLURM "MUSTER_MARK=x", "here ~");
    finds(SLURM "MUSTER_MARK=x;MUSTER_HOSTS=a,b,a;MUSTER_AGENT=s", "step a b a");
    finds(SLURM "MUSTER_MARK=x;MUSTER_HOSTS=a,b", "here ~");
}

TEST(slurm_gives_slots_only_if_tasks_were_asked_for)
{
    finds(SLURM, SLURM_HOSTS);
    finds(SLURM "SLURM_NTASKS=5", "slurm a08:2/8 a09:2/8 a10:1/4");
    finds(SLURM "SLURM_CPUS_PER_TASK=4", "slurm a08:2/8 a09:2/8 a10:1/4");
}

TEST(one_slurm_node_needs_srun_only_from_elsewhere)
{
    finds("SLURM_JOB_ID=7;SLURM_JOB_NODELIST=a1;SLURM_JOB_CPUS_PER_NODE=4;SLURMD_NODENAME=a1", "here a1/4");
    finds("SLURM_JOB_ID=7;SLURM_JOB_NODELIST=localhost", "here localhost");
    finds("SLURM_JOB_ID=7;SLURM_JOB_NODELIST=a1;SLURM_JOB_CPUS_PER_NODE=4", "slurm a1/4");
}

TEST(an_srun_step_has_only_this_machine)
{
    finds(SLURM "SLURM_STEP_ID=0;SLURM_CPUS_ON_NODE=3", "here ~/3");
    finds(SLURM "SLURM_STEP_ID=4294967290", SLURM_HOSTS);
    finds(SLURM "SLURM_STEP_ID=-6", SLURM_HOSTS);
}

TEST(a_heterogeneous_job_has_all_of_its_components)
{
    finds(
        "SLURM_JOB_ID=7;SLURM_HET_SIZE=2;SLURM_JOB_NODELIST_HET_GROUP_0=a[1-2];SLURM_JOB_NODELIST_HET_GROUP_"
        "1=b;"
        "SLURM_JOB_CPUS_PER_NODE_HET_GROUP_1=6;SLURM_NTASKS_HET_GROUP_1=3;SLURM_TASKS_PER_NODE_HET_GROUP_1=3",
        "slurm a1 a2 b:3/6#1");
}

TEST(bad_slurm_variables_are_named)
{
    refuses("SLURM_JOB_NODELIST=a", "SLURM_JOB_ID is not set");
    refuses(SLURM "SLURM_JOB_NODELIST=a[1-", "SLURM_JOB_NODELIST: ");
    refuses(SLURM "SLURM_JOB_NODELIST=-a", "not a host's name");
    refuses(SLURM "SLURM_JOB_NODELIST=a,b", "is not for the 2 hosts");
    refuses(SLURM "SLURM_NTASKS=5;SLURM_TASKS_PER_NODE=2(x", "SLURM_TASKS_PER_NODE: ");
    refuses(SLURM "SLURM_HET_SIZE=2", "HET_GROUP_0");
}

TEST(flux_is_asked_for_its_brokers)
{
    mock_flux();
    finds(FLUX "PBS_NODEFILE=missing;LSB_MCPU_HOSTS=a 1", FLUX_HOSTS);
    finds(FLUX "FLUX_JOB_ID=f1", "here ~");
    write_file("flux", "#!/bin/sh\necho localhost\n");
    finds(FLUX, "here localhost");
    write_file("flux", "#!/bin/sh\necho 'flux_open: gone' >&2; exit 1\n");
    refuses(FLUX, "flux_open: gone");
    refuses(FLUX "PATH=/nowhere", "cannot run flux");
}

/* Runs this program again, beneath a shell that is called `ancestor`. */
static void finds_beneath(const char *ancestor, const char *variables, const char *expected)
{
    char *self = realpath("/proc/self/exe", NULL);
    use_variables(variables);
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", ancestor, "-c", "\"$0\" \"$1\"; exit", self, expected, NULL);
        _exit(127);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
    free(self);
}

TEST(the_innermost_scheduler_wins)
{
    mock_flux();
    finds_beneath("/usr/libexec/flux/cmd/flux-broker", SLURM FLUX "SLURM_STEP_ID=0", FLUX_HOSTS);
    finds_beneath("salloc", SLURM FLUX, SLURM_HOSTS);
    finds_beneath("slurmstepd: [7.batch]", SLURM FLUX "SLURM_STEP_ID=0", SLURM_HOSTS);
    finds_beneath("slurmstepd: [7.0]", SLURM FLUX "SLURM_STEP_ID=0", "here ~");
}

TEST(pbs_has_a_line_for_each_slot)
{
    write_file("nodes", "localhost\nb.test\n127.0.0.1\nb.test\nc\n");
    finds("PBS_NODEFILE=nodes", "shell localhost*:2/2 b.test:2/2 c:1/1");
    finds("PBS_NODEFILE=nodes;NCPUS=4", "shell localhost*:2/8 b.test:2/8 c:1/4");
    write_file("nodes", "localhost\nlocalhost\n");
    finds("PBS_NODEFILE=nodes", "here localhost*:2/2");
    write_file("nodes", "\n");
    refuses("PBS_NODEFILE=nodes", "names no host");
    refuses("PBS_NODEFILE=missing", "PBS_NODEFILE: ");
}

TEST(lsf_has_a_list_or_a_file)
{
    write_file("nodes", "a\na\nb\n");
    finds("LSB_MCPU_HOSTS=a 1 b 4 a 2 ;LSB_DJOB_HOSTFILE=nodes", "shell a:3/3 b:4/4");
    finds("LSB_DJOB_HOSTFILE=nodes", "shell a:2/2 b:1/1");
    refuses("LSB_MCPU_HOSTS=a 1 b", "is not like");
    refuses("LSB_MCPU_HOSTS=a b", "LSB_MCPU_HOSTS: ");
    refuses("LSB_MCPU_HOSTS=-oProxyCommand=x 1", "not a host's name");
}

TEST(the_own_index_comes_from_the_first_variable_that_has_one)
{
    use_variables("");
    assert_int_equal(allocation_own_index(), 0);
    use_variables("JOB_COMPLETION_INDEX=4;SLURM_NODEID=2");
    assert_int_equal(allocation_own_index(), 4);
    use_variables("SLURM_NODEID=x;FLUX_TASK_RANK=3");
    assert_int_equal(allocation_own_index(), 3);
    use_variables("PBS_NODENUM=5");
    assert_int_equal(allocation_own_index(), 5);
    use_variables("LSF_PM_TASKID=1");
    assert_int_equal(allocation_own_index(), 0);
}

TEST(the_own_index_is_the_innermost_starters)
{
    const char *all = "JOB_COMPLETION_INDEX=1;FLUX_TASK_RANK=2;SLURM_NODEID=3;PBS_NODENUM=4;LSF_PM_TASKID=6";
    finds_beneath("/usr/libexec/flux/flux-shell", all, "2");
    finds_beneath("slurmstepd: [7.0]", all, "3");
    finds_beneath("/opt/pbs/sbin/pbs_mom", all, "4");
    finds_beneath("/lsf/etc/res", all, "5");
}

static void assert_time_left(const char *variables, const char *answer, bool may_ask, int64_t expected_ms)
{
    char *script = xasprintf("#!/bin/sh\necho %s\n", answer);
    write_file("squeue", script);
    write_file("flux", script);
    free(script);
    use_variables(variables);
    assert_int_equal(allocation_time_left_ms(may_ask), expected_ms);
}

TEST(schedulers_are_asked_for_the_time_left_only_if_that_may_block)
{
    assert_time_left("", "9", true, 0);
    assert_time_left(SLURM, "1:30", false, 0);
    assert_time_left(SLURM, "1:30", true, 90000);
    assert_time_left(SLURM, "2:00:01", true, 7201000);
    assert_time_left(SLURM, "1-00:00:00", true, 86400000);
    assert_time_left(SLURM, "0:00", true, 1);
    assert_time_left(SLURM, "UNLIMITED", true, 0);
    assert_time_left(SLURM, "1:30; exit 1", true, 0);
    assert_time_left(SLURM "SLURM_JOB_END_TIME=5", "1:30", true, 1);
    assert_time_left(SLURM "SLURM_JOB_END_TIME=99999999999", "1:30", true, 0);
    assert_time_left(FLUX, "60", false, 0);
    assert_time_left(FLUX, "60", true, 60000);
    assert_time_left(FLUX, "4294967295", true, 0);
}

TEST(an_end_in_the_environment_gives_the_time_left)
{
    time_t before = time(NULL);
    char *slurm = xasprintf(SLURM "SLURM_JOB_END_TIME=%lld", (long long)before + 3600);
    write_file("nodes", "a\n");
    assert_int_equal(utime("nodes", &(struct utimbuf){before - 400, before - 400}), 0);
    const char *const cases[] = {slurm, "PBS_WALLTIME=4000;PBS_NODEFILE=nodes"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_variables(cases[i]);
        int64_t left_ms = allocation_time_left_ms(false);
        assert_in_range(left_ms, (before + 3600 - time(NULL)) * 1000, 3600000);
    }
    free(slurm);
}

static void assert_travels(struct allocation *allocation)
{
    struct buffer bytes[2] = {0};
    struct allocation copy = {0};
    struct wire wire = wire_writer(&bytes[0]);
    allocation_transfer(&wire, allocation);
    wire = wire_reader(bytes[0].data, bytes[0].length);
    allocation_transfer(&wire, &copy);
    assert_true(wire_finish(&wire));
    wire = wire_writer(&bytes[1]);
    allocation_transfer(&wire, &copy);
    assert_int_equal(bytes[0].length, bytes[1].length);
    assert_memory_equal(bytes[0].data, bytes[1].data, bytes[0].length);
    allocation_clear(&copy);
    buffer_clear(&bytes[0]);
    buffer_clear(&bytes[1]);
}

TEST(damaged_variables_give_an_error_or_a_sound_allocation)
{
    static const char *const cases[][3] = {{SLURM, "SLURM_JOB_NODELIST", "a[08-10]"},
                                           {SLURM "SLURM_NTASKS=5", "SLURM_TASKS_PER_NODE", "2(x2),1"},
                                           {"", "LSB_MCPU_HOSTS", "a 1 b 40 a 2"}};
    static const char letters[] = "019a-,[]()x $";
    uint64_t seed = 5;
    int found = 0;
    for (int round = 0; round < 1500; round++) {
        const char *const *chosen = cases[round % 3];
        char *text = xstrdup(chosen[2]);
        for (int64_t changes = random_below(&seed, 3); changes >= 0; changes--)
            text[random_below(&seed, (int64_t)strlen(text))] =
                letters[random_below(&seed, sizeof letters - 1)];
        use_variables(chosen[0]);
        setenv(chosen[1], text, 1);
        struct allocation allocation = {0};
        struct error error;
        if (allocation_find(&allocation, &error) == 0) {
            found++;
            assert_true(allocation.host_count > 0);
            for (size_t i = 0; i < allocation.host_count; i++)
                assert_int_equal(host_name_check(allocation.hosts[i].name, &error), 0);
            assert_travels(&allocation);
        }
        allocation_clear(&allocation);
        free(text);
    }
    assert_in_range(found, 50, 1450);
}

int main(int count, char **arguments)
{
    if (count == 2 && getenv("JOB_COMPLETION_INDEX"))
        return allocation_own_index() != strtol(arguments[1], NULL, 10);
    if (count == 2) {
        struct allocation allocation = {0};
        assert_int_equal(allocation_find(&allocation, &(struct error){0}), 0);
        assert_allocation(&allocation, arguments[1]);
        allocation_clear(&allocation);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_scheduler_it_is_this_machine),
        cmocka_unit_test(a_muster_task_never_sees_the_outer_scheduler),
        cmocka_unit_test(slurm_gives_slots_only_if_tasks_were_asked_for),
        cmocka_unit_test(one_slurm_node_needs_srun_only_from_elsewhere),
        cmocka_unit_test(an_srun_step_has_only_this_machine),
        cmocka_unit_test(a_heterogeneous_job_has_all_of_its_components),
        cmocka_unit_test(bad_slurm_variables_are_named),
        cmocka_unit_test(flux_is_asked_for_its_brokers),
        cmocka_unit_test(the_innermost_scheduler_wins),
        cmocka_unit_test(pbs_has_a_line_for_each_slot),
        cmocka_unit_test(lsf_has_a_list_or_a_file),
        cmocka_unit_test(the_own_index_comes_from_the_first_variable_that_has_one),
        cmocka_unit_test(the_own_index_is_the_innermost_starters),
        cmocka_unit_test(schedulers_are_asked_for_the_time_left_only_if_that_may_block),
        cmocka_unit_test(an_end_in_the_environment_gives_the_time_left),
        cmocka_unit_test(damaged_variables_give_an_error_or_a_sound_allocation),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
