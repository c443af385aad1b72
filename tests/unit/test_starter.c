/* The starter, with scripts in place of ssh, srun and flux. */
#include "runtime/providers/carriers.h"
#include "runtime/providers/complaint.h"
#include "runtime/providers/errand.h"
#include "runtime/providers/starter.h"
#include "tests/unit/provider_fixture.h"

#define JOIN "echo 'muster: joined'"
#define PATIENT_MS 60000

static struct buffer complaint;

static void note(__attribute__((unused)) void *context, const struct strings *lines)
{
    assert_int_equal(complaint.length, 0);
    for (size_t i = 0; i < lines->count; i++)
        buffer_printf(&complaint, "%s\n", lines->items[i]);
}

static struct allocation allot(enum provider provider, int count)
{
    struct allocation allocation = {provider};
    for (int i = 0; i < count; i++) {
        char *name = xasprintf("h%d", i);
        allocation_add(&allocation, name);
        free(name);
    }
    return allocation;
}

/* Clears the allocation, and returns the complaint. The orders are more than a pipe holds. */
static const char *start(struct allocation *allocation, const char *command, const char *script,
                         int patience_ms)
{
    char *text = xasprintf("#!/bin/sh\n%s\n", script);
    write_file(command, text);
    free(text);
    struct buffer orders = {0};
    while (orders.length < 100000)
        buffer_append(&orders, "\0\377\n\r", 4);
    buffer_clear(&complaint);
    starter_run_within(patience_ms, allocation, &orders, note, NULL);
    buffer_clear(&orders);
    allocation_clear(allocation);
    return buffer_text(&complaint);
}

static const char *start_by_ssh(int count, const char *script, int patience_ms)
{
    struct allocation allocation = allot(PROVIDER_SHELL, count);
    return start(&allocation, "ssh", script, patience_ms);
}

static void assert_file_has(const char *name, const char *part)
{
    struct buffer text = {0};
    assert_int_equal(buffer_read_file(&text, name, 1 << 20, &(struct error){0}), 0);
    assert_contains(buffer_text(&text), part);
    buffer_clear(&text);
}

TEST(each_remote_host_gets_its_index_and_the_orders)
{
    struct allocation allocation = allot(PROVIDER_SHELL, 3);
    allocation.hosts[0].is_local = true;
    allocation.hosts[2].user = xstrdup("me");
    const char *script =
        "echo \"$1 $2 $3 $6 $7 $(wc -c)\" >\"$4\"; echo noise >&2; printf 'noise\\nmore'; " JOIN
        "; head -c 200000 /dev/zero; exit 3";
    assert_string_equal(start(&allocation, "ssh", script, PATIENT_MS), "");
    assert_int_equal(access("h0", F_OK), -1);
    assert_file_has("h1", "-T -x -oBatchMode=yes node 1 100000\n");
    assert_file_has("me@h2", " node 2 100000\n");
}

TEST(more_hosts_than_start_at_once_all_start)
{
    assert_string_equal(start_by_ssh(70, "echo \"<$7>\" >>started; " JOIN, PATIENT_MS), "");
    assert_file_has("started", "<69>");
}

TEST(commands_are_out_of_a_terminals_reach)
{
    const char *script = "read -r pid _ _ _ _ session _ </proc/$$/stat; test $pid = $session && " JOIN;
    assert_string_equal(start_by_ssh(1, script, PATIENT_MS), "");
}

TEST(a_failure_has_its_last_lines_and_a_hint)
{
    assert_contains(
        start_by_ssh(1, "seq 9 >&2; printf 'Host key verification failed.\\r\\n' >&2; exit 255", PATIENT_MS),
        "cannot start on h0: 8 | 9 | Host key verification failed. (exit status 255)\nssh must");
    assert_contains(start_by_ssh(1, "exit 127", PATIENT_MS), "/musterd\n");
    assert_contains(start_by_ssh(1, "kill -KILL $$", PATIENT_MS), "killed by SIGKILL");
}

TEST(a_missing_remote_shell_is_named)
{
    struct allocation allocation = allot(PROVIDER_SHELL, 2);
    strings_add(&allocation.shell, "./missing");
    assert_contains(start(&allocation, "unused", "", PATIENT_MS),
                    "cannot start on h0: cannot run ./missing: ");
}

TEST(silent_hosts_are_given_up_and_their_commands_ended)
{
    assert_string_equal(start_by_ssh(2, "exec sleep 600", 20),
                        "cannot start on h0, h1: ssh said nothing (it has not joined after 20ms)\n");
}

TEST(sigterm_ends_the_commands_with_no_complaint)
{
    assert_string_equal(start_by_ssh(1, "kill $PPID; exec sleep 600", PATIENT_MS), "");
}

TEST(alike_failures_share_a_line_and_lines_are_bounded)
{
    struct allocation allocation = allot(PROVIDER_SHELL, 23);
    char *reasons[23] = {0};
    for (int i = 1; i < 23; i++)
        reasons[i] = i <= 10 ? xasprintf("host h%d: Connection refused", i) : xasprintf("odd %d", i);
    struct strings lines = {0};
    complaint_write(&lines, &allocation, reasons, "musterd");
    assert_int_equal(lines.count, 12);
    assert_string_equal(
        lines.items[0],
        "cannot start on h1, h2, h3, h4, h5, h6, h7, h8 and 2 more: host HOST: Connection refused");
    assert_string_equal(lines.items[10], "and on 3 more, for other reasons");
    strings_clear(&lines);
    for (int i = 0; i < 23; i++)
        free(reasons[i]);
    allocation_clear(&allocation);
}

/* Runs the carrier's script for each of KEYS, with ./agent as the program, and labels its lines from 0. */
#define LAUNCHER(keys)                                                                                 \
    "echo \"$*\" >arguments; while [ \"$1\" != -c ]; do shift; done; script=$2; shift 3; "             \
    "n=0; for key in " keys "; do SLURMD_NODENAME=$key sh -c \"$script\" ./agent \"$@\" </dev/null | " \
    "sed \"s/^/ $n: /\"; n=$((n + 1)); done"

TEST(sruns_nodes_get_their_positions_whatever_its_order)
{
    write_file("agent", "#!/bin/sh\ntest \"$*\" = \"node ${SLURMD_NODENAME#h}\" || exit\n"
                        "test $2 = 2 && echo broken >&2 && exit 125\n" JOIN);
    struct allocation allocation = allot(PROVIDER_SLURM, 3);
    assert_string_equal(start(&allocation, "srun", LAUNCHER("h1 h0 h2"), PATIENT_MS),
                        "cannot start on h2: broken (exit status 125)\n");
    assert_file_has("arguments", "--nodes=3 --ntasks=3 --nodelist h0,h1,h2 ");
}

TEST(srun_is_not_steered_by_the_jobs_options)
{
    use_variables("SLURM_JOB_ID=7;SLURM_CONF=mine;SLURM_NTASKS=64;SLURM_MEM_PER_CPU=1;SRUN_CPUS_PER_TASK=2;"
                  "SLURM_STEPMGR=h0;SLURM_OOM_KILL_STEP=1");
    struct allocation allocation = allot(PROVIDER_SLURM, 3);
    allocation.hosts[2].part = 1;
    struct carriers carriers = {0};
    carriers_list(&carriers, &allocation, "musterd");
    env_unset(&carriers.env, "PATH");
    char *variables = strings_join(&carriers.env, " ");
    assert_string_equal(variables, "SLURM_JOB_ID=7 SLURM_CONF=mine SLURM_STEPMGR=h0 SLURM_OOM_KILL_STEP=0");
    free(variables);
    assert_int_equal(carriers.count, 2);
    assert_true(strings_contain(&carriers.items[1].argv, "--het-group=1"));
    carriers_clear(&carriers);
    allocation_clear(&allocation);
}

/* Of two components, as bits. */
static int sruns_that_ask_for_gpus(const char *variables)
{
    use_variables(variables);
    struct allocation allocation = allot(PROVIDER_SLURM, 2);
    allocation.hosts[1].part = 1;
    struct carriers carriers = {0};
    carriers_list(&carriers, &allocation, "musterd");
    int askers = 0;
    for (size_t i = 0; i < carriers.count; i++)
        askers |= strings_contain(&carriers.items[i].env, SRUN_ALL_GPUS) << i;
    carriers_clear(&carriers);
    allocation_clear(&allocation);
    return askers;
}

TEST(srun_asks_for_gpus_only_where_the_job_has_some_that_it_would_not_inherit)
{
    assert_int_equal(sruns_that_ask_for_gpus("SLURM_TRES_PER_TASK=cpu=2,gres/gpu=1"), 3);
    assert_int_equal(sruns_that_ask_for_gpus("SLURM_TRES_PER_TASK=cpu=2;SLURM_GPUS=0;SLURM_GPUS_PER_NODE=2"),
                     0);
    assert_int_equal(sruns_that_ask_for_gpus("SLURM_HET_SIZE=2;SLURM_GPUS=4;SLURM_GPUS_HET_GROUP_0=4"), 1);
    assert_int_equal(sruns_that_ask_for_gpus("SLURM_HET_SIZE=2;SLURMD_NODENAME=h0;SLURM_GPUS_HET_GROUP_1=4"),
                     2);
    assert_int_equal(sruns_that_ask_for_gpus("SLURMD_NODENAME=h0;SLURM_GPUS=4") & 1, 0);
}

TEST(a_launchers_own_failure_counts_for_every_host)
{
    struct allocation allocation = allot(PROVIDER_SLURM, 2);
    assert_contains(start(&allocation, "srun", "echo Invalid job id >&2; exit 1", PATIENT_MS),
                    "cannot start on h0, h1: Invalid job id (exit status 1)\nthat Slurm job is over");
}

TEST(flux_brokers_get_their_positions)
{
    write_file("agent", "#!/bin/sh\ncase $SLURMD_NODENAME-$2 in 5-0|2-1) " JOIN ";; esac\n");
    struct allocation allocation = allot(PROVIDER_FLUX, 2);
    allocation.hosts[0].part = 5;
    allocation.hosts[1].part = 2;
    const char *script = "test $1 = getattr && echo $SLURMD_NODENAME && exit; " LAUNCHER("2 5");
    assert_string_equal(start(&allocation, "flux", script, PATIENT_MS), "");
    assert_file_has("arguments", "--rank 2,5 ");
}

TEST(any_path_survives_a_remote_shell)
{
    char path[256] = "/";
    for (int byte = 1; byte < 255; byte++)
        path[byte] = (char)byte;
    struct allocation allocation = allot(PROVIDER_SHELL, 1);
    struct carriers carriers = {0};
    carriers_list(&carriers, &allocation, path);
    const struct strings *argv = &carriers.items->argv;
    char *command = xasprintf("printf %%s %s", argv->items[argv->count - 3]);
    struct buffer answer = {0};
    assert_int_equal(errand_ask((char *[]){"/bin/sh", "-c", command, NULL}, &answer, &(struct error){0}), 0);
    assert_string_equal(buffer_text(&answer), path);
    buffer_clear(&answer);
    free(command);
    carriers_clear(&carriers);
    allocation_clear(&allocation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_remote_host_gets_its_index_and_the_orders),
        cmocka_unit_test(more_hosts_than_start_at_once_all_start),
        cmocka_unit_test(commands_are_out_of_a_terminals_reach),
        cmocka_unit_test(a_failure_has_its_last_lines_and_a_hint),
        cmocka_unit_test(a_missing_remote_shell_is_named),
        cmocka_unit_test(silent_hosts_are_given_up_and_their_commands_ended),
        cmocka_unit_test(sigterm_ends_the_commands_with_no_complaint),
        cmocka_unit_test(alike_failures_share_a_line_and_lines_are_bounded),
        cmocka_unit_test(sruns_nodes_get_their_positions_whatever_its_order),
        cmocka_unit_test(srun_is_not_steered_by_the_jobs_options),
        cmocka_unit_test(srun_asks_for_gpus_only_where_the_job_has_some_that_it_would_not_inherit),
        cmocka_unit_test(a_launchers_own_failure_counts_for_every_host),
        cmocka_unit_test(flux_brokers_get_their_positions),
        cmocka_unit_test(any_path_survives_a_remote_shell),
    };
    int failures = cmocka_run_group_tests(tests, enter_folder, leave_folder);
    buffer_clear(&complaint);
    return failures;
}
