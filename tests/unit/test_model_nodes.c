/* The model with several nodes and several jobs. */
#include <signal.h>

#include "runtime/model/forecast.h"
#include "runtime/model/offer.h"
#include "tests/unit/model_fixture.h"

static void make_ready(struct rig *rig, const char *name, int port)
{
    const struct attempt *attempt = rig_running(rig, name, 0);
    rig_tell(rig, (struct model_event){EVENT_READY, .serial = attempt->serial,
                                       .node = attempt->parts->grant.node, .port = port});
}

/* "2:4 0:1" has four tasks on node 2 and one on node 0. */
static void assert_parts(const struct attempt *attempt, const char *expected)
{
    struct buffer text = {0};
    assert_non_null(attempt);
    for (size_t i = 0; i < attempt->part_count; i++)
        buffer_printf(&text, "%s%d:%d", i ? " " : "", (int)attempt->parts[i].grant.node->id,
                      attempt->parts[i].tasks);
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}

TEST(each_shape_is_packed)
{
    static const struct {
        int tasks, nodes, tasks_per_node;
        const char *parts;
    } cases[] = {{1, 0, 0, "1:1"},         {3, 0, 0, "0:3"},          {8, 0, 0, "2:8"},
                 {9, 0, 0, "2:8 1:1"},     {15, 0, 0, "2:8 0:4 3:3"}, {7, 3, 0, "0:3 1:2 3:2"},
                 {9, 0, 4, "0:4 3:4 1:1"}, {2, 2, 0, "0:1 1:1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = CLUSTER(4, 2, 8, 4);
        struct step_spec *step = rig_step(&rig, "a", "0", cases[i].tasks);
        step->nodes = cases[i].nodes;
        step->tasks_per_node = cases[i].tasks_per_node;
        rig_submit(&rig);
        assert_parts(rig_running(&rig, "a", 0), cases[i].parts);
        rig_finish(&rig);
    }
}

TEST(a_world_that_one_node_could_hold_waits_for_one)
{
    struct rig rig = CLUSTER(4, 4);
    rig_step(&rig, "a", "0", 4)->nodes = 2;
    rig_submit(&rig);
    rig_step(&rig, "b", "0", 4);
    rig_submit(&rig);
    assert_why(&rig, 2, "needs 1 node with 4 cores, and none has that much free");
    rig_end(&rig, rig_running(&rig, "a", 0), 0);
    assert_parts(rig_running(&rig, "b", 0), "0:4");
    rig_finish(&rig);
}

TEST(refusals_speak_of_nodes_and_groups)
{
    struct rig rig = CLUSTER(4, 2);
    rig_node(&rig, 10, "cloud", 4);
    rig_step(&rig, "a", "0", 1)->cores = 5;
    assert_refused(&rig, "each task needs 5 cores, and no node offers more than 4 cores");
    rig_step(&rig, "a", "0", 11);
    assert_refused(&rig,
                   "room for 11 tasks of 1 core, and the nodes have room for 6 in one group; ask for less");
    rig_step(&rig, "a", "0", 8)->nodes = 2;
    assert_refused(&rig, "2 nodes with 4 cores each, and 1 has that much in one group; set \"span-groups\"");
    rig_step(&rig, "a", "0", 1)->group = xstrdup("gpu");
    assert_refused(&rig, "no node of the group \"gpu\"");
    rig_step(&rig, "a", "0", 8)->spans_groups = true;
    rig_submit(&rig);
    assert_parts(rig_running(&rig, "a", 0), "0:4 10:4");
    rig_finish(&rig);
}

TEST(work_for_a_group_that_is_yet_to_come_holds_nothing_up)
{
    struct rig rig = CLUSTER(1);
    rig.model->may_grow = rig.twin->may_grow = true;
    for (int i = 0; i < 100; i++) {
        rig_step(&rig, "far", "0", 1)->group = xstrdup("cloud");
        rig_submit(&rig);
    }
    rig_step(&rig, "near", "0", 1);
    rig_submit(&rig);
    assert_non_null(rig_running(&rig, "near", 0));
    assert_why(&rig, 1, "waits for the instance to grow");
    rig_node(&rig, 10, "cloud", 1);
    rig_settle(&rig);
    assert_int_equal(rig_running(&rig, "far", 0)->step->job->id, 1);
    rig_finish(&rig);
}

TEST(a_younger_job_fills_gaps_and_then_yields_to_wide_work)
{
    struct rig rig = CLUSTER(2, 2, 2, 2);
    rig_step(&rig, "long", "0", 4);
    rig_submit(&rig);
    rig_step(&rig, "wide", "0", 6)->nodes = 3;
    rig_submit(&rig);
    rig_step(&rig, "small", "0-999", 1);
    rig_submit(&rig);
    rig_end(&rig, rig_running(&rig, "small", 0), 0);
    assert_non_null(rig_running(&rig, "small", 4));
    rig_end(&rig, rig_running(&rig, "long", 0), 0);
    /* The oldest ends each time, so this is one generation. */
    for (int ended = 0; !rig_running(&rig, "wide", 0); ended++) {
        assert_true(ended < 8);
        rig_end(&rig, rig.model->attempts, 0);
    }
    rig_finish(&rig);
}

TEST(nothing_starts_on_an_unreachable_node_but_it_is_waited_for)
{
    struct rig rig = CLUSTER(1, 1);
    model_reach(rig.model, model_node(rig.model, 1), false);
    rig_step(&rig, "a", "0", 2);
    rig_submit(&rig);
    assert_why(&rig, 1, "1 node is out of reach");
    model_reach(rig.model, model_node(rig.model, 1), true);
    rig_settle(&rig);
    assert_parts(rig_running(&rig, "a", 0), "0:1 1:1");
    rig_finish(&rig);
}

TEST(a_loss_fails_the_index_unless_it_may_be_retried)
{
    struct rig rig = CLUSTER(1, 1);
    rig_step(&rig, "a", "0", 2)->retries = 5;
    rig_submit(&rig);
    befall(&rig, EVENT_NODE_LOST, 1);
    const struct attempt *attempt = rig_running(&rig, "a", 0);
    assert_int_equal(attempt->kill_signal, SIGTERM);
    assert_true(attempt_awaits_only(attempt, model_node(rig.model, 0)));
    rig_node(&rig, 1, HOME_GROUP, 8);
    rig_snapshot(&rig);
    assert_int_equal(rig_host(model_attempt(rig.twin, attempt->serial), 1)->offered.of[RESOURCE_CORES], 1);
    rig_end(&rig, attempt, 143);
    assert_int_equal(rig.result.exit_code, 1);
    assert_contains(rig.result.verdict.items[0], "a/0 failed: node 1 (n1) was lost");
    rig_finish(&rig);
}

TEST(losses_are_free_at_first_and_then_spend_retries)
{
    struct rig rig = CLUSTER(1, 1, 1, 1, 1, 1);
    struct step_spec *step = rig_step(&rig, "a", "0", 1);
    step->retries = 1;
    step->retries_node_loss = true;
    rig_submit(&rig);
    for (int number = 1; number <= MOST_NODE_LOSSES + 2; number++) {
        assert_int_equal(rig_running(&rig, "a", 0)->number, number);
        befall(&rig, EVENT_NODE_LOST, rig.model->attempts->parts->grant.node->id);
    }
    assert_contains(rig.result.verdict.items[0], "was lost (attempt 5 of 5)");
    rig_finish(&rig);
}

TEST(a_node_whose_tasks_have_ended_is_no_loss)
{
    struct rig rig = CLUSTER(1, 1);
    rig_step(&rig, "a", "0", 2);
    rig_submit(&rig);
    rig_exit(&rig, rig.model->attempts, 1, 0);
    befall(&rig, EVENT_NODE_LOST, 1);
    rig_end(&rig, rig.model->attempts, 0);
    assert_int_equal(rig.result.state, STATE_DONE);
    rig_finish(&rig);
}

TEST(a_lost_attempts_licence_is_held_until_its_node_is_cleared)
{
    struct rig rig = CLUSTER(1, 1);
    rig_pool(&rig, "tool", 1);
    claim(rig_step(&rig, "a", "0-1", 1));
    rig_submit(&rig);
    befall(&rig, EVENT_NODE_LOST, 0);
    rig_snapshot(&rig);
    assert_why(&rig, 1, "a lost node may still be using some");
    befall(&rig, EVENT_NODE_CLEARED, 0);
    assert_parts(rig_running(&rig, "a", 1), "1:1");
    rig_finish(&rig);
}

TEST(a_lowered_pool_gives_nothing_until_it_fits)
{
    struct rig rig = CLUSTER(4);
    rig_pool(&rig, "tool", 2);
    claim(rig_step(&rig, "a", "0-9", 1));
    rig_submit(&rig);
    rig_pool(&rig, "tool", 1);
    rig_end(&rig, rig_running(&rig, "a", 0), 0);
    assert_null(rig_running(&rig, "a", 2));
    rig_end(&rig, rig_running(&rig, "a", 1), 0);
    assert_non_null(rig_running(&rig, "a", 2));
    rig_finish(&rig);
}

TEST(a_drained_node_leaves_and_what_needed_it_is_given_up)
{
    struct rig rig = CLUSTER(1, 1);
    rig_step(&rig, "a", "0-1", 2);
    rig_submit(&rig);
    befall(&rig, EVENT_NODE_DRAIN, 1);
    assert_int_equal(model_node(rig.model, 1)->state, NODE_DRAINING);
    rig_end(&rig, rig_running(&rig, "a", 0), 0);
    assert_null(model_node(rig.model, 1));
    assert_indices(&rig, 0, STATE_DONE, "0");
    assert_contains(rig.result.verdict.items[0], "it cannot start on what is left: each index needs 2 cores");
    rig_finish(&rig);
}

TEST(a_retry_that_a_lost_node_leaves_no_room_for_fails_as_that_loss)
{
    struct rig rig = CLUSTER(1, 1);
    rig_step(&rig, "a", "0", 2)->retries_node_loss = true;
    rig_submit(&rig);
    befall(&rig, EVENT_NODE_LOST, 1);
    rig_tell(&rig, (struct model_event){EVENT_ATTEMPT_ENDED, .serial = rig_running(&rig, "a", 0)->serial,
                                        .node = model_node(rig.model, 0)});
    assert_int_equal(rig.result.exit_code, 1);
    assert_contains(rig.result.verdict.items[0], "node 1 (n1) was lost, and it cannot start on what is left");
    rig_finish(&rig);
}

TEST(a_batch_step_has_one_task_on_each_node_and_ends_with_its_script)
{
    struct rig rig = CLUSTER(4, 2);
    struct step_spec *step = rig_step(&rig, "a", "0", 6);
    step->is_batch = true;
    step->placement.gpus_per_task = 1;
    rig_submit(&rig);
    const struct attempt *attempt = rig.model->attempts;
    struct layout layout = {0};
    attempt_place(attempt, &layout);
    assert_int_equal(layout.size, 2);
    assert_int_equal(layout.tasks[0].cores, 4);
    assert_int_equal(layout.tasks[1].node, 1);
    assert_string_equal(layout.tasks[1].gpus, "0,1");
    assert_string_equal(layout.nodes[1].host, "n1");
    layout_clear(&layout);
    rig_exit(&rig, attempt, 0, 0);
    assert_int_equal(attempt->kill_signal, SIGTERM);
    rig_end(&rig, attempt, 0);
    assert_int_equal(rig.result.state, STATE_DONE);
    assert_int_equal(rig.result.steps->tasks, 1);
    rig_finish(&rig);
}

TEST(a_launch_with_its_own_layout_holds_whole_nodes)
{
    struct rig rig = CLUSTER(2, 2, 2);
    rig_step(&rig, "small", "0", 1);
    rig_submit(&rig);
    struct layout *layout = &rig_step(&rig, "launch", "0", 0)->layout;
    layout->node_count = 2;
    layout->nodes = xcalloc(2, sizeof *layout->nodes);
    layout->nodes[0] = (struct placed_node){2, xstrdup("n2")};
    layout->nodes[1] = (struct placed_node){0, xstrdup("n0")};
    for (int rank = 0; rank < 5; rank++)
        *ARRAY_PUSH(layout->tasks, layout->size) =
            (struct placed_task){.node = rank / 4, .local_rank = rank % 4};
    rig_submit(&rig);
    rig_end(&rig, rig_running(&rig, "small", 0), 0);
    assert_parts(rig_running(&rig, "launch", 0), "2:4 0:1");
    assert_int_equal(model_node(rig.model, 0)->free.of[RESOURCE_CORES], 0);
    rig_snapshot(&rig);
    rig_end(&rig, rig_running(&rig, "launch", 0), 0);
    assert_int_equal(rig.result.steps->tasks, 5);
    rig_finish(&rig);
}

TEST(each_node_numbers_its_own_spawned_tasks)
{
    struct rig rig = CLUSTER(1, 1);
    rig_step(&rig, "a", "0", 2);
    rig_submit(&rig);
    const struct attempt *attempt = rig.model->attempts;
    for (int id = 0; id < 2; id++) {
        struct model_event event = {
            .serial = attempt->serial, .node = model_node(rig.model, id), .tasks = 1, .fault.rank = 2};
        const enum event_kind story[] = {EVENT_SPAWNED, EVENT_JOINED, EVENT_FINALIZED, EVENT_TASK_ENDED};
        assert_null(attempt->failure);
        for (size_t i = 0; i < COUNT_OF(story); i++) {
            event.kind = story[i];
            if (id == 0 || event.kind != EVENT_FINALIZED)
                rig_tell(&rig, event);
        }
    }
    assert_contains(attempt->failure, "spawned rank 2 on n1 left its world early");
    rig_finish(&rig);
}

static void add_service(struct rig *rig, const char *name, int needed)
{
    struct step_spec *step = rig_step(rig, name, "0", 1);
    step->service = true;
    step->retries = 1;
    step->retries_node_loss = true;
    if (needed != NO_STEP)
        rig_need(step, needed)->kind = NEED_READY;
}

static void assert_address(const struct attempt *user, const char *expected)
{
    struct strings variables = {0};
    attempt_variables(user, &variables);
    assert_string_equal(env_get(&variables, "MUSTER_SERVICE_DB_ADDRESS"), expected);
    strings_clear(&variables);
}

TEST(a_service_keeps_its_place_or_else_its_users_get_the_new_one)
{
    struct rig rig = CLUSTER(1, 1, 1);
    add_service(&rig, "db", NO_STEP);
    struct step_spec *user = rig_step(&rig, "user", "0-1", 1);
    user->max_running = 1;
    rig_need(user, 0)->kind = NEED_READY;
    rig_submit(&rig);
    make_ready(&rig, "db", 70);
    assert_address(rig_running(&rig, "user", 0), "127.0.0.1");
    rig_end(&rig, rig_running(&rig, "db", 0), 1);
    assert_parts(rig_running(&rig, "db", 0), "0:1");
    assert_int_equal(rig_running(&rig, "db", 0)->step->port, 70);
    befall(&rig, EVENT_NODE_LOST, 0);
    assert_int_equal(rig_running(&rig, "db", 0)->step->port, 0);
    make_ready(&rig, "db", 71);
    rig_end(&rig, rig_running(&rig, "user", 0), 0);
    assert_address(rig_running(&rig, "user", 1), "10.0.0.2");
    rig_finish(&rig);
}

TEST(jobs_with_services_do_not_shut_each_other_out)
{
    struct rig rig = CLUSTER(2, 2);
    for (int job = 0; job < 5; job++) {
        add_service(&rig, "db", NO_STEP);
        add_service(&rig, "cache", 0);
        rig_need(rig_step(&rig, "user", "0", 1), 1)->kind = NEED_READY;
        rig_submit(&rig);
    }
    rig_step(&rig, "all", "0", 4);
    rig_submit(&rig);
    while (rig.model->jobs) {
        const struct attempt *attempt = rig.model->attempts;
        while (attempt->step->is_ready && !attempt->kill_signal)
            attempt = attempt->hh.next;
        if (attempt->step->spec->service && !attempt->kill_signal)
            rig_tell(&rig, (struct model_event){EVENT_READY, .serial = attempt->serial,
                                                .node = attempt->parts->grant.node, .port = 1});
        else
            rig_end(&rig, attempt, 0);
        assert_int_equal(rig.result.exit_code, 0);
    }
    rig_finish(&rig);
}

static void expect_three_on_two_nodes(void *visits, const struct step_forecast *forecast)
{
    assert_int_equal(forecast->at_once, 3);
    assert_int_equal(forecast->layout.node_count, 2);
    ++*(int *)visits;
}

TEST(a_held_job_starts_nothing_and_can_be_planned)
{
    struct rig rig = CLUSTER(4, 4, 2, 2, 2);
    rig_step(&rig, "a", "0-9", 4)->nodes = 2;
    struct job *job = model_submit(rig.model, &rig.spec, NULL, NULL);
    int visits = 0;
    forecast_job(rig.model, job, expect_three_on_two_nodes, &visits);
    assert_int_equal(visits, 1);
    rig_settle(&rig);
    assert_null(rig.model->attempts);
    rig_compare(&rig);
    model_withdraw(rig.model, job);
    rig_finish(&rig);
}

TEST(a_snapshot_does_not_grow_with_finished_indices)
{
    struct rig rig = rig_create(2);
    rig_step(&rig, "a", "0-999999", 1);
    rig_submit(&rig);
    struct buffer before = snapshot_of(rig.model);
    for (int i = 0; i < 5000; i++)
        rig_end(&rig, rig.model->attempts, 0);
    struct buffer after = snapshot_of(rig.model);
    assert_true(after.length < before.length + 32);
    buffer_clear(&after);
    buffer_clear(&before);
    rig_destroy(&rig);
}

TEST(a_damaged_snapshot_is_read_safely)
{
    struct rig rig = CLUSTER(2, 2, 2);
    rig_pool(&rig, "tool", 3);
    claim(rig_step(&rig, "a", "0-9", 3));
    rig_submit(&rig);
    befall(&rig, EVENT_NODE_LOST, 1);
    rig_node(&rig, 3, HOME_GROUP, 4);
    rig_step(&rig, "b", "0-1", 1);
    rig_submit(&rig);
    struct resize resize = {.serial = rig_running(&rig, "b", 0)->serial,
                            .memory_bytes = {true, 5},
                            .cores = {true, 2},
                            .waits = true};
    while (rig_ask(&rig, resize) == RESIZE_GRANTED)
        resize.cores.value++;
    struct buffer bytes = snapshot_of(rig.model);
    uint64_t seed = 1;
    for (size_t trial = 0; trial < bytes.length + 5000; trial++) {
        bool is_cut = trial < bytes.length;
        char *byte = &bytes.data[random_below(&seed, (int64_t)bytes.length)];
        char original = *byte;
        *byte = is_cut ? original : (char)random_below(&seed, trial % 2 ? 256 : 8);
        struct model *model = model_create();
        struct wire wire = wire_reader(bytes.data, is_cut ? trial : bytes.length);
        model_transfer(&wire, model);
        assert_false(is_cut && wire_finish(&wire));
        model_destroy(model);
        *byte = original;
    }
    buffer_clear(&bytes);
    rig_finish(&rig);
}

TEST(local_nodes_are_bound_apart_if_they_fit)
{
    struct error error;
    char *gpus[] = {"CUDA_VISIBLE_DEVICES=0,1", NULL};
    for (int count = 2; count <= 3; count++) {
        for (int index = 0; index < count; index++) {
            struct offer offer = {2, .detail = DETAIL_DEVICES, .env = {gpus, 1}, .local_index = index,
                                  .local_count = count};
            struct machine *machine = offer_machine(&offer, "core:4 pu:1", &error);
            const struct core *core = machine_core(machine, 0);
            assert_int_equal(machine_core_count(machine), 2);
            assert_int_equal(core ? hwloc_bitmap_first(core->threads) : -1, count == 2 ? index * 2 : -1);
            assert_int_equal(machine_gpus(machine)->count, index == 0 ? 2 : 0);
            machine_destroy(machine);
        }
    }
}

TEST(work_keeps_off_a_node_that_ends_before_its_timeout)
{
    struct rig rig = CLUSTER(1);
    rig_node_until(&rig, 10, "cloud", 4, 60000);
    rig_step(&rig, "a", "0-9", 1)->timeout_ms = 50000;
    rig_submit(&rig);
    assert_parts(rig_running(&rig, "a", 4), "10:1");
    assert_true(model_needs_time(rig.model));
    rig_tell(&rig, (struct model_event){EVENT_TICK, .now_ms = 10001});
    rig_end(&rig, rig_running(&rig, "a", 4), 0);
    assert_null(rig_running(&rig, "a", 5));
    assert_why(&rig, 1, "would outlast the allocation of 1 node");
    rig_step(&rig, "untimed", "0", 1);
    rig_submit(&rig);
    assert_parts(rig_running(&rig, "untimed", 0), "10:1");
    rig_finish(&rig);
}

static bool lacks(const struct rig *rig, const char *group, const struct amounts *each, int64_t most_nodes,
                  int64_t lasts_ms)
{
    return model_lacks_nodes(rig->model, &(struct prospect){group, each, most_nodes, lasts_ms});
}

TEST(work_that_outlasts_every_node_waits_only_if_more_may_join)
{
    for (int may_grow = 0; may_grow < 2; may_grow++) {
        struct rig rig = CLUSTER(1);
        rig.model->may_grow = rig.twin->may_grow = may_grow;
        rig_node_until(&rig, 10, "cloud", 2, 60000);
        rig_step(&rig, "a", "0-1", 2)->timeout_ms = 50000;
        rig_submit(&rig);
        assert_int_equal(model_deadline(rig.model), 10001);
        rig_snapshot(&rig);
        rig_tell(&rig, (struct model_event){EVENT_TICK, .now_ms = 10001});
        rig_end(&rig, rig_running(&rig, "a", 0), 0);
        if (may_grow) {
            assert_why(&rig, 1, "would outlast the allocation");
            assert_true(lacks(&rig, "cloud", NULL, 9, 0));
            rig_node_until(&rig, 11, "cloud", 2, 70000);
            rig_settle(&rig);
        }
        assert_parts(rig_running(&rig, "a", 1), may_grow ? "11:2" : "10:2");
        rig_finish(&rig);
    }
}

TEST(nodes_are_lacked_only_by_ready_work_that_does_not_fit)
{
    struct rig rig = CLUSTER(1);
    rig_pool(&rig, "tool", 1);
    claim(rig_step(&rig, "licensed", "0-9", 1));
    rig_need(rig_step(&rig, "blocked", "0-9", 1), 0);
    free(rig_offer(&rig));
    assert_false(lacks(&rig, "cloud", NULL, 9, 0));
    rig_step(&rig, "homely", "0", 1)->group = xstrdup(HOME_GROUP);
    rig_submit(&rig);
    assert_false(lacks(&rig, "cloud", NULL, 9, 0));
    rig_step(&rig, "ready", "0", 1);
    rig_submit(&rig);
    assert_true(lacks(&rig, "cloud", NULL, 9, 0));
    rig_finish(&rig);
}

TEST(work_too_large_for_the_present_nodes_waits_for_a_burst_that_could_hold_it)
{
    const struct amounts each = {{4}};
    for (int spans = 0; spans < 2; spans++) {
        struct rig rig = CLUSTER(4);
        rig.model->may_grow = rig.model->may_burst = rig.twin->may_grow = rig.twin->may_burst = true;
        rig_step(&rig, "a", "0", 12)->spans_groups = spans;
        rig_submit(&rig);
        assert_why(&rig, 1, "waits for the instance to grow");
        assert_false(lacks(&rig, "cloud", &each, 2 - spans, 0));
        assert_true(lacks(&rig, "cloud", &each, 3 - spans, 0));
        rig_finish(&rig);
    }
}

TEST(a_lost_node_is_dismissed_by_a_drain_once_no_licence_waits_for_it)
{
    struct rig rig = CLUSTER(1, 1, 1);
    rig_pool(&rig, "tool", 1);
    claim(rig_step(&rig, "a", "0", 1));
    rig_submit(&rig);
    for (int id = 0; id < 2; id++) {
        befall(&rig, EVENT_NODE_LOST, id);
        befall(&rig, EVENT_NODE_DRAIN, id);
    }
    assert_null(model_node(rig.model, 1));
    assert_non_null(model_node(rig.model, 0));
    rig_snapshot(&rig);
    befall(&rig, EVENT_NODE_CLEARED, 0);
    assert_null(model_node(rig.model, 0));
    assert_int_equal(rig.model->pools->free, 1);
    rig_finish(&rig);
}

TEST(a_slice_names_ranks_as_its_world_does)
{
    struct rig rig = CLUSTER(2);
    rig_step(&rig, "a", "0", 2)->rank_offset = 10;
    rig_submit(&rig);
    rig_exit(&rig, rig.model->attempts, 1, 3);
    assert_contains(rig.model->attempts->failure, "rank 11 on n0");
    rig_finish(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_is_packed),
        cmocka_unit_test(a_world_that_one_node_could_hold_waits_for_one),
        cmocka_unit_test(refusals_speak_of_nodes_and_groups),
        cmocka_unit_test(work_for_a_group_that_is_yet_to_come_holds_nothing_up),
        cmocka_unit_test(a_younger_job_fills_gaps_and_then_yields_to_wide_work),
        cmocka_unit_test(nothing_starts_on_an_unreachable_node_but_it_is_waited_for),
        cmocka_unit_test(a_loss_fails_the_index_unless_it_may_be_retried),
        cmocka_unit_test(losses_are_free_at_first_and_then_spend_retries),
        cmocka_unit_test(a_node_whose_tasks_have_ended_is_no_loss),
        cmocka_unit_test(a_lost_attempts_licence_is_held_until_its_node_is_cleared),
        cmocka_unit_test(a_lowered_pool_gives_nothing_until_it_fits),
        cmocka_unit_test(a_drained_node_leaves_and_what_needed_it_is_given_up),
        cmocka_unit_test(a_retry_that_a_lost_node_leaves_no_room_for_fails_as_that_loss),
        cmocka_unit_test(a_batch_step_has_one_task_on_each_node_and_ends_with_its_script),
        cmocka_unit_test(a_launch_with_its_own_layout_holds_whole_nodes),
        cmocka_unit_test(each_node_numbers_its_own_spawned_tasks),
        cmocka_unit_test(a_service_keeps_its_place_or_else_its_users_get_the_new_one),
        cmocka_unit_test(jobs_with_services_do_not_shut_each_other_out),
        cmocka_unit_test(a_held_job_starts_nothing_and_can_be_planned),
        cmocka_unit_test(a_snapshot_does_not_grow_with_finished_indices),
        cmocka_unit_test(a_damaged_snapshot_is_read_safely),
        cmocka_unit_test(local_nodes_are_bound_apart_if_they_fit),
        cmocka_unit_test(work_keeps_off_a_node_that_ends_before_its_timeout),
        cmocka_unit_test(work_that_outlasts_every_node_waits_only_if_more_may_join),
        cmocka_unit_test(nodes_are_lacked_only_by_ready_work_that_does_not_fit),
        cmocka_unit_test(work_too_large_for_the_present_nodes_waits_for_a_burst_that_could_hold_it),
        cmocka_unit_test(a_lost_node_is_dismissed_by_a_drain_once_no_licence_waits_for_it),
        cmocka_unit_test(a_slice_names_ranks_as_its_world_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
