/* From a command line to an allocation, and from a roster to a launch's layout or shape. */
#include "launcher/launch_map.h"
#include "launcher/session.h"
#include "tests/unit/provider_fixture.h"

#define SLURM                                                                                              \
    "SLURM_JOB_ID=7;SLURM_JOB_NODELIST=a[1-3];SLURM_JOB_CPUS_PER_NODE=4(x2),2;SLURM_NTASKS=5;SLURM_TASKS_" \
    "PER_NODE=2(x2),1;"
#define STEP "MUSTER_MARK=x;MUSTER_AGENT=s;MUSTER_HOSTS=a,b,c"

/* The real one would bring the whole of a session with it. */
const struct option_spec state_option_table[] = {{0}};

static struct strings words;
static struct launch launch;
static struct launch_map map;
static struct roster roster;
static struct error error;

static int clear_launch(__attribute__((unused)) void **state)
{
    launch_map_clear(&map);
    launch_clear(&launch);
    strings_clear(&words);
    map = (struct launch_map){0};
    launch = (struct launch){0};
    return 0;
}

static int clear_all(void **state)
{
    roster_clear(&roster);
    roster = (struct roster){0};
    use_variables("");
    return clear_launch(state);
}

static void parse(const char *options)
{
    clear_launch(NULL);
    strings_split(&words, options, " ");
    strings_add(&words, "app");
    assert_int_equal(launch_parse(&launch, false, words.items), PARSE_GO_ON);
}

static void add_node(int64_t id, const char *host, int cores, const char *group)
{
    char *topology = xasprintf("core:%d pu:1", cores);
    struct roster_entry *node = ARRAY_PUSH(roster.nodes, roster.node_count);
    node->facts = (struct node_facts){.id = id,
                                      .host = xstrdup(host),
                                      .group = xstrdup(group),
                                      .machine = machine_describe(topology, &error)};
    node->offered.of[RESOURCE_CORES] = cores;
    free(topology);
}

static void allots(struct resource_options options, const char *expected)
{
    struct allocation allocation = {0};
    if (resources_allocation(&options, &allocation, &error) < 0)
        assert_contains(error.text, expected);
    else
        assert_allocation(&allocation, expected);
    allocation_clear(&allocation);
}

static void gathers(const char *options, const char *expected)
{
    parse(options);
    if (launch_map_gather(&map, &launch, &error) < 0)
        assert_contains(error.text, expected);
    else
        assert_allocation(&map.allocation, expected);
}

/* `expected` has each rank's node id and host, or is a part of the error. */
static void assert_placed(int result, const char *expected)
{
    if (result < 0) {
        assert_contains(error.text, expected);
        return;
    }
    const struct layout *layout = &launch.job.steps->layout;
    struct buffer text = {0};
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_node *node = &layout->nodes[layout->tasks[rank].node];
        buffer_printf(&text, "%s%d%s", rank ? " " : "", (int)node->id, node->host);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
    assert_int_equal(layout->tasks->node, 0);
    for (int node = 0; node < layout->node_count; node++)
        assert_true(layout_local_size(layout, node) > 0);
}

static void places(const char *options, bool is_standing, const char *expected)
{
    parse(options);
    int result = is_standing ? 0 : launch_map_gather(&map, &launch, &error);
    assert_placed(result < 0 ? result : launch_map_place(&map, &launch, &roster, &error), expected);
}

/* `expected` is "TASKS CORES NODES TASKS-PER-NODE", or "whole". */
static void shapes(const char *options, const char *expected)
{
    parse(options);
    const struct step_spec *step = launch.job.steps;
    char *text =
        launch_shape_to_reserve(&launch, &roster)
            ? xasprintf("%d %d %d %d", step_spec_tasks(step), step->cores, step->nodes, step->tasks_per_node)
            : xstrdup("whole");
    assert_string_equal(text, expected);
    free(text);
}

TEST(a_workflows_hosts_offer_the_cores_that_are_named)
{
    allots((struct resource_options){.hosts = "w.a.test:4,me@w.b.test,localhost,c,c"},
           "shell w.a.test/4 me@w.b.test localhost* c/2");
    allots((struct resource_options){.hosts = "localhost,127.0.0.1:2"}, "here ~/3");
    write_file("hosts", "me@a slots=3\nb\n");
    allots((struct resource_options){.host_file = "hosts"}, "shell me@a/3 b");
    allots((struct resource_options){.hosts = "a", .host_file = "hosts"}, "shell me@a/3");
    allots((struct resource_options){.local_nodes = 2}, "local ~ ~");
}

TEST(options_that_conflict_are_refused)
{
    allots((struct resource_options){.hosts = "a", .local_nodes = 2}, "leave out the hosts");
    allots((struct resource_options){.remote_shell = "rsh", .local_nodes = 2}, "leave out --remote-shell");
    allots((struct resource_options){.hosts = "me@a,you@a"}, "two users");
    allots((struct resource_options){.hosts = "-oX@a"}, "not a user's name");
    allots((struct resource_options){.hosts = "a", .remote_shell = "ssh 'open"}, "every quote closed");
    allots((struct resource_options){.hosts = "a", .remote_shell = " "}, "is empty");
    gathers("-H a --local-nodes 2", "leave out the hosts");
    use_variables(SLURM);
    allots((struct resource_options){.remote_shell = "rsh"}, "needs no remote shell");
}

TEST(a_remote_shell_is_split_into_words)
{
    use_variables("LSB_MCPU_HOSTS=a 1 b 1");
    gathers("--remote-shell rsh\t-o\t'x\ty'", "shell a:1/1 b:1/1");
    assert_int_equal(map.allocation.shell.count, 3);
    assert_string_equal(map.allocation.shell.items[2], "x\ty");
}

TEST(hosts_of_the_enclosing_job_are_reached_through_its_scheduler)
{
    use_variables(SLURM "SLURMD_NODENAME=a1");
    gathers("-H a3,a1.cluster.test", "slurm a3/2 a1/4");
    gathers("-H a3,b", "shell a3 b");
    gathers("-H a3 --remote-shell ssh", "shell a3");
    gathers("--nodes 2", "slurm a1:2/4 a2:2/4");
    gathers("--nodes 1", "here a1:2/4");
    gathers("--nodes 4", "only 3");
    use_variables("SLURM_JOB_NODELIST=stale[");
    gathers("-H a,b,c --nodes 2", "shell a b");
}

TEST(tasks_are_placed_on_each_nodes_own_machine)
{
    add_node(0, "a", 1, HOME_GROUP);
    add_node(1, "b", 3, HOME_GROUP);
    add_node(2, "c", 2, HOME_GROUP);
    write_file("hosts", "a\nb\nc\n");
    places("-f hosts", false, "0a 1b 1b 1b 2c 2c");
    places("-f hosts --cpus-per-task 2", false, "1b 2c");
    use_variables(SLURM);
    places("", false, "0a 0a 1b 1b 2c");
    write_file("ranks", "rank 0=+n2 slot=1\nrank 1=a1 slot=0\n");
    places("-rf ranks", false, "2c 0a");
    use_variables(STEP);
    places("-H c:2,a", false, "2c 2c 0a");
    assert_allocation(&map.allocation, "step a b c");
    places("--nodes 1", false, "0a");
    assert_allocation(&map.allocation, "step a b c");
    places("-H d", false, "not among the nodes of this batch step");
    roster.nodes[1].state = NODE_LOST;
    places("", false, "the node on b was lost");
}

TEST(hosts_that_are_taken_to_be_alike_keep_to_their_allotted_cores)
{
    use_variables(SLURM "SLURM_NTASKS=");
    struct machine *machine = machine_describe("core:3 pu:1", &error);
    gathers("", "slurm a1/4 a2/4 a3/2");
    assert_placed(launch_map_place_alike(&map, &launch, machine, &error), "0a1 0a1 0a1 1a2 1a2 1a2 2a3 2a3");
    machine_destroy(machine);
}

TEST(a_standing_instance_gives_the_nodes_that_are_up)
{
    add_node(0, "a", 1, HOME_GROUP);
    add_node(4, "b", 1, HOME_GROUP);
    add_node(5, "a", 2, HOME_GROUP);
    roster.nodes[1].state = NODE_DRAINING;
    places("", true, "0a 5a 5a");
    places("-H b", true, "not among the nodes of the instance");
    add_node(10, "c", 1, "cloud");
    places("-H c", true, "10c");
    places("-H c,a", true, "--span-groups");
    places("-H c,a --span-groups", true, "10c 0a");
}

TEST(a_launch_reserves_cores_if_it_can_be_said_that_way)
{
    shapes("-n 1", "whole");
    add_node(0, "a", 4, HOME_GROUP);
    add_node(1, "b", 4, HOME_GROUP);
    shapes("--nodes 1", "4 1 1 0");
    add_node(2, "c", 3, HOME_GROUP);
    add_node(10, "d", 2, "cloud");
    shapes("", "11 1 0 0");
    shapes("--span-groups", "13 1 0 0");
    shapes("--cpus-per-task 2", "5 2 0 0");
    shapes("-n 2 x :", "3 1 0 0");
    shapes("-npernode 3", "9 1 0 3");
    shapes("-n 7 -ppn 4", "7 1 0 4");
    shapes("-n 8 --nodes 2", "8 1 2 0");
    static const char *const whole[] = {"-n 12",
                                        "-n 6 --cpus-per-task 2",
                                        "-npernode 4",
                                        "-n 1 --nodes 2",
                                        "-n 4 --nodes 4",
                                        "-n 8 -ppn 2",
                                        "-n 1 -H a",
                                        "-n 1 --cpu-list 0",
                                        "-n 2 --map-by node",
                                        "--gpus-per-task 1",
                                        "--nodes 3",
                                        "-ppn 1,2,1"};
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        shapes(whole[i], "whole");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_workflows_hosts_offer_the_cores_that_are_named, clear_all),
        cmocka_unit_test_teardown(options_that_conflict_are_refused, clear_all),
        cmocka_unit_test_teardown(a_remote_shell_is_split_into_words, clear_all),
        cmocka_unit_test_teardown(hosts_of_the_enclosing_job_are_reached_through_its_scheduler, clear_all),
        cmocka_unit_test_teardown(tasks_are_placed_on_each_nodes_own_machine, clear_all),
        cmocka_unit_test_teardown(hosts_that_are_taken_to_be_alike_keep_to_their_allotted_cores, clear_all),
        cmocka_unit_test_teardown(a_standing_instance_gives_the_nodes_that_are_up, clear_all),
        cmocka_unit_test_teardown(a_launch_reserves_cores_if_it_can_be_said_that_way, clear_all),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
