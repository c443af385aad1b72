/* Requests for nodes, with scripts in place of the providers' commands. */
#include <signal.h>

#include "runtime/providers/burst.h"
#include "runtime/providers/errand.h"
#include "tests/unit/provider_fixture.h"

#define BURST_TEST(test) cmocka_unit_test_teardown(test, forget_order)
#define TICKET "the-secret\n"

static struct burst_order order;
static struct error error;
static struct buffer text;

static int forget_order(__attribute__((unused)) void **state)
{
    burst_order_clear(&order);
    buffer_clear(&text);
    return 0;
}

static void fake(const char *command, const char *body)
{
    char *script = xasprintf("#!/bin/sh\nprintf '%%s|' \"$@\" >%s.args\n%s\n", command, body);
    write_file(command, script);
    free(script);
}

/* Every provider's command is a mock from here on. `args` are separated by "|". */
static void prepare(enum burst_provider provider, const char *args)
{
    static const char *const commands[] = {"sbatch", "srun", "squeue", "scancel", "flux", "kubectl", "ssh"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fake(commands[i], "");
    use_variables("");
    burst_order_clear(&order);
    order = (struct burst_order){
        .settings = {xstrdup("cloud"), provider, .offset = -1, .program = xstrdup("/bin/muster")},
        .name = xstrdup("m-1"),
        .offset = 10,
        .nodes = 2,
        .ticket = xstrdup(TICKET),
        .ticket_file = xstrdup("it's 5%")};
    strings_split(&order.settings.args, args, "|");
}

static const char *contents(const char *name)
{
    buffer_clear(&text);
    assert_int_equal(buffer_read_file(&text, name, 1 << 20, &(struct error){0}), 0);
    return buffer_text(&text);
}

static const char *described(void)
{
    buffer_clear(&text);
    assert_int_equal(burst_describe(&order, &text, &error), 0);
    assert_null(strstr(text.data, "the-secret"));
    return text.data;
}

static void performs(enum burst_verb verb, enum burst_result expected, const char *words)
{
    error = (struct error){0};
    assert_int_equal(burst_perform(verb, &order, &error), expected);
    assert_contains(error.text, words);
}

TEST(slurm_gets_a_script_that_no_job_can_steer)
{
    prepare(BURST_SLURM, "--partition=a b|--nodes=9");
    use_variables("SBATCH_PARTITION=x;SLURM_JOB_ID=3;SLURM_CONF=kept;FLUX_TASK_RANK=1");
    fake("sbatch", "env >sbatch.env; cat >script; SLURM_JOB_ID=4 SLURM_CPUS_PER_TASK=2 sh script");
    fake("srun", "env | grep ^SLURM | sort >srun.env");
    performs(BURST_START, BURST_OK, "");
    assert_contains(
        contents("sbatch.args"),
        "|--exclusive|--mem=0|--partition=a b|--nodes=9|--job-name=m-1|--nodes=2|--output=it's 5%%.log|");
    assert_contains(contents("srun.args"),
                    "|--nodes=2|--ntasks=2|/bin/muster|join|--ticket|it's 5%|--offset|10|--group|cloud|");
    assert_string_equal(contents("srun.env"), "SLURM_CONF=kept\nSLURM_JOB_ID=4\nSLURM_OOM_KILL_STEP=0\n");
    static const char *const absent[] = {"SBATCH_", "SLURM_JOB_ID", "FLUX_", "the-secret"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_null(strstr(contents("sbatch.env"), absent[i]));
    assert_null(strstr(contents("script"), "the-secret"));
}

static const char *step_gpus(const char *args, const char *batch)
{
    prepare(BURST_SLURM, args);
    fake("sbatch", batch);
    fake("srun", "echo \"[$SLURM_GPUS_PER_SOCKET]\" >srun.env");
    performs(BURST_START, BURST_OK, "");
    return contents("srun.env");
}

TEST(slurms_step_asks_for_the_gpus_that_it_would_not_inherit)
{
    assert_string_equal(step_gpus("--ntasks-per-node=4|--gpus-per-task=1", "SLURM_GPUS_ON_NODE=4 sh"),
                        "[1]\n");
    assert_string_equal(step_gpus("--gres=gpu:4,nic:1", "SLURM_GPUS_ON_NODE=4 sh"), "[]\n");
    assert_string_equal(step_gpus("--tres-per-task=cpu=2", "sh"), "[]\n");
}

TEST(a_share_of_each_node_can_be_asked_for)
{
    prepare(BURST_SLURM, "--cpus-per-task=4");
    assert_null(strstr(described(), "--exclusive"));
    prepare(BURST_SLURM, "--mem-per-cpu=1G");
    assert_contains(described(), "--exclusive --mem-per-cpu=1G");
    prepare(BURST_FLUX, "-c4");
    assert_null(strstr(described(), "--exclusive"));
}

TEST(the_ticket_is_private_and_lasts_until_the_stop)
{
    prepare(BURST_SLURM, "-M|far");
    write_file(order.ticket_file, "an older and longer one");
    performs(BURST_START, BURST_OK, "");
    struct stat file;
    assert_true(stat(order.ticket_file, &file) == 0 && (file.st_mode & 0777) == 0600);
    assert_string_equal(contents(order.ticket_file), TICKET);
    fake("scancel", "echo 'no controller' >&2; exit 1");
    performs(BURST_STOP, BURST_FAILED, "scancel failed: no controller (exit status 1)");
    assert_contains(contents("scancel.args"), "--name=m-1|--user=");
    assert_contains(contents("scancel.args"), "|-M|far|");
    assert_true(access(order.ticket_file, F_OK) < 0 && access("it's 5%.log", F_OK) < 0);
}

TEST(a_job_that_is_gone_is_explained_by_its_output)
{
    prepare(BURST_SLURM, "");
    fake("squeue", "echo m-1");
    performs(BURST_CHECK, BURST_OK, "");
    fake("squeue", "exit 1");
    performs(BURST_CHECK, BURST_FAILED, "squeue failed: it gave no reason");
    fake("squeue", "echo 'CLUSTER: far'");
    write_file("it's 5%.log", "1\n2\n3\n4\nno\033such file\n");
    performs(BURST_CHECK, BURST_GONE, "its last output was: 2 | 3 | 4 | no such file");
}

TEST(a_flux_job_is_cancelled_by_its_id_even_as_it_ends)
{
    prepare(BURST_FLUX, "");
    performs(BURST_STOP, BURST_OK, "");
    fake("flux", "case $2 in jobs) echo 77;; cancel) echo \"$3 is busy\" >&2; exit 1; esac");
    performs(BURST_STOP, BURST_FAILED, "77 is busy");
    fake("flux", "case $2 in jobs) test -e ended || echo 77;; cancel) touch ended; exit 1; esac");
    performs(BURST_STOP, BURST_OK, "");
    performs(BURST_CHECK, BURST_GONE, "neither queued nor running");
    use_variables("FLUX_JOB_ID=f1");
    assert_true(starts_with(described(), "flux submit "));
}

TEST(a_kubernetes_job_is_gone_once_it_has_ended)
{
    prepare(BURST_KUBERNETES, "");
    order.settings.pod.image = xstrdup("image");
    strings_add(&order.settings.join_args, "$(HOME)");
    assert_contains(described(), "\"$$(HOME)\"");
    performs(BURST_CHECK, BURST_GONE, "neither queued nor running");
    fake("kubectl", "echo '{\"status\": {\"conditions\": [{\"type\": \"Failed\", \"status\": \"False\"}]}}'");
    performs(BURST_CHECK, BURST_OK, "");
    fake("kubectl", "echo '{\"status\": {\"conditions\": [{\"type\": \"Failed\", \"status\": \"True\", "
                    "\"message\": \"too often\"}]}}'");
    performs(BURST_CHECK, BURST_GONE, "ended as Failed: too often");
    fake("kubectl", "echo words");
    performs(BURST_CHECK, BURST_FAILED, "not JSON");
}

TEST(commands_get_the_request_in_words_and_variables)
{
    prepare(BURST_COMMAND, "");
    use_variables("MUSTER_BURST=outer");
    strings_split(&order.settings.start,
                  "./"
                  "grow|${MUSTER_BURST}:${MUSTER_BURST_NODES}|${MUSTER_PROGRAM}|${PATH}${|${MUSTER_BURST=x}$"
                  "MUSTER_BURST",
                  "|");
    fake("grow", "echo $MUSTER_BURST $MUSTER_BURST_OFFSET $MUSTER_BURST_GROUP; cat \"$MUSTER_TICKET_FILE\"");
    performs(BURST_START, BURST_OK, "");
    assert_string_equal(contents("grow.args"), "m-1:2|/bin/muster|${PATH}${|${MUSTER_BURST=x}$MUSTER_BURST|");
    assert_string_equal(contents("it's 5%.log"), "m-1 10 cloud\n" TICKET);
    fake("grow", "echo 'over quota'; exit 3");
    performs(BURST_START, BURST_FAILED, "./grow failed: over quota (exit status 3)");
    performs(BURST_CHECK, BURST_UNKNOWN, "");
    strings_add(&order.settings.check, "./alive");
    performs(BURST_CHECK, BURST_FAILED, "cannot run ./alive");
    static const enum burst_result results[] = {BURST_OK, BURST_GONE, BURST_FAILED};
    for (size_t status = 0; status < COUNT_OF(results); status++) {
        fake("alive", (const char *[]){"exit 0", "exit 1", "exit 2"}[status]);
        performs(BURST_CHECK, results[status], "");
    }
}

TEST(what_a_start_leaves_behind_can_go_on_printing)
{
    prepare(BURST_COMMAND, "");
    assert_true(mkfifo("go", 0600) == 0 && mkfifo("done", 0600) == 0);
    strings_add(&order.settings.start, "./grow");
    fake("grow", "(cat go; echo later; echo >done) &");
    performs(BURST_START, BURST_OK, "");
    fclose(fopen("go", "w"));
    assert_string_equal(contents("done"), "\n");
    assert_string_equal(contents("it's 5%.log"), "later\n");
}

static void assert_errand_fails(char *script, int64_t patience_ms, const char *words)
{
    struct errand errand = {.patience_ms = patience_ms};
    strings_extend(&errand.argv, (char *[]){"sh", "-c", script, NULL});
    assert_int_equal(errand_finish(&errand, &error), -1);
    assert_contains(error.text, words);
}

TEST(commands_are_bounded_and_have_default_signals)
{
    assert_errand_fails("exec sleep 1000", 10, "had not ended after 10ms");
    assert_errand_fails("head -c 5000000 /dev/zero; exec sleep 1000", 0, "printed more than");
    signal(SIGUSR1, SIG_IGN);
    assert_errand_fails("kill -USR1 $$", 0, "killed by SIGUSR1");
    signal(SIGUSR1, SIG_DFL);
}

TEST(ssh_takes_hosts_by_offset_or_from_the_first_free_one)
{
    prepare(BURST_SSH, "");
    strings_split(&order.settings.hosts, "a b me@c d", " ");
    order.first_host = 2;
    buffer_append_text(&order.orders, TICKET);
    fake("ssh", "echo \"$7 $(cat)\" >\"$4\"; echo 'muster: joined'");
    performs(BURST_START, BURST_OK, "");
    assert_string_equal(contents("me@c"), "0 " TICKET);
    assert_string_equal(contents("d"), "1 " TICKET);
    performs(BURST_CHECK, BURST_UNKNOWN, "");
    performs(BURST_STOP, BURST_OK, "");
    order.first_host = 3;
    performs(BURST_START, BURST_FAILED, "too few free hosts");
    order.settings.offset = 9;
    assert_true(starts_with(described(), "ssh -T -x -oBatchMode=yes b "));
    fake("ssh", "echo 'Connection refused' >&2; exit 255");
    performs(BURST_START, BURST_FAILED, "cannot start on b, c: Connection refused");
    order.settings.offset = 11;
    performs(BURST_START, BURST_FAILED, "are nodes 11-14");
}

TEST(an_order_travels)
{
    prepare(BURST_SLURM, "-x");
    order.first_host = 3;
    buffer_append(&order.orders, "a\0b", 3);
    struct burst_order copy = {0};
    struct wire wire = wire_writer(&text);
    burst_order_transfer(&wire, &order);
    wire = wire_reader(text.data, text.length);
    burst_order_transfer(&wire, &copy);
    assert_true(wire_finish(&wire));
    assert_true(copy.offset == 10 && copy.nodes == 2 && copy.first_host == 3 && copy.orders.length == 3);
    assert_string_equal(copy.ticket, TICKET);
    assert_string_equal(copy.ticket_file, order.ticket_file);
    assert_string_equal(copy.settings.args.items[0], "-x");
    burst_order_clear(&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BURST_TEST(slurm_gets_a_script_that_no_job_can_steer),
        BURST_TEST(slurms_step_asks_for_the_gpus_that_it_would_not_inherit),
        BURST_TEST(a_share_of_each_node_can_be_asked_for),
        BURST_TEST(the_ticket_is_private_and_lasts_until_the_stop),
        BURST_TEST(a_job_that_is_gone_is_explained_by_its_output),
        BURST_TEST(a_flux_job_is_cancelled_by_its_id_even_as_it_ends),
        BURST_TEST(a_kubernetes_job_is_gone_once_it_has_ended),
        BURST_TEST(commands_get_the_request_in_words_and_variables),
        BURST_TEST(what_a_start_leaves_behind_can_go_on_printing),
        BURST_TEST(commands_are_bounded_and_have_default_signals),
        BURST_TEST(ssh_takes_hosts_by_offset_or_from_the_first_free_one),
        BURST_TEST(an_order_travels),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
