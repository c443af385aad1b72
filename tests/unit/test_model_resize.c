/* Running work changes what it holds. */
#include <signal.h>

#include "tests/unit/model_fixture.h"

#define TOOL(count) .licenses = &(struct licenses){"tool", count}, .license_count = 1
#define CORES(count) .cores = {true, count}
#define MEMORY(bytes) .memory_bytes = {true, bytes}

static enum resize_result ask(struct rig *rig, struct resize resize)
{
    enum resize_result result = rig_ask(rig, resize);
    rig_snapshot(rig);
    rig_settle(rig);
    return result;
}

/* As from inside that index of "a". Its serial is the token. */
static enum resize_result ask_for(struct rig *rig, int64_t index, struct resize resize)
{
    resize.token = resize.serial = rig_running(rig, "a", index)->serial;
    return ask(rig, resize);
}

static void assert_refusal(const struct rig *rig, enum resize_result result, const char *words)
{
    assert_int_equal(result, RESIZE_REFUSED);
    assert_contains(rig->refusal.text, words);
}

/* Each task's, with a space between them. */
static void assert_cpus(const struct attempt *attempt, const char *expected)
{
    struct layout layout = {0};
    struct buffer text = {0};
    attempt_place(attempt, &layout);
    for (size_t rank = 0; rank < layout.size; rank++) {
        char *cpus = placed_task_cpus(&layout.tasks[rank]);
        buffer_printf(&text, "%s%s", rank ? " " : "", cpus);
        free(cpus);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
    layout_clear(&layout);
}

static void measure(struct rig *rig, int64_t bytes)
{
    const struct attempt *attempt = rig_running(rig, "a", 0);
    rig_tell(rig, (struct model_event){EVENT_MEASURED, .serial = attempt->serial,
                                       .node = attempt->parts->grant.node, .bytes = bytes});
}

static struct rig with_tools(int cores, int tools, const char *indices)
{
    struct rig rig = CLUSTER(cores);
    rig_pool(&rig, "tool", tools);
    rig_step(&rig, "a", indices, 1);
    rig_submit(&rig);
    return rig;
}

TEST(a_request_that_is_made_again_refits_again)
{
    struct rig rig = with_tools(2, 0, "0");
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(80)}), RESIZE_GRANTED);
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(80)}), RESIZE_GRANTED);
    assert_int_equal(rig.refits, 2);
    rig_finish(&rig);
}

TEST(growth_holds_back_a_second_job_until_it_shrinks)
{
    struct rig rig = with_tools(2, 0, "0");
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(80)}), RESIZE_GRANTED);
    assert_int_equal(rig.refits, 1);
    rig_step(&rig, "b", "0", 1)->memory_bytes = 30;
    rig_submit(&rig);
    assert_why(&rig, 2, "needs 30B of memory, with 20B of memory free");
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(70)}), RESIZE_GRANTED);
    assert_non_null(rig_running(&rig, "b", 0));
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){MEMORY(75)}),
                   "needs 5B of memory more on node 0 (n0)");
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){MEMORY(101), .waits = true}), "could never fit");
    rig_finish(&rig);
}

TEST(measured_memory_holds_work_back_and_is_not_counted_twice)
{
    struct rig rig = with_tools(2, 0, "0");
    measure(&rig, 80);
    rig_step(&rig, "b", "0", 1)->memory_bytes = 30;
    rig_submit(&rig);
    assert_why(&rig, 2, "running work uses 80B more memory than it reserved");
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(60)}), RESIZE_GRANTED);
    assert_int_equal(rig.model->nodes->free.of[RESOURCE_MEMORY], 20);
    measure(&rig, 10);
    assert_non_null(rig_running(&rig, "b", 0));
    assert_int_equal(rig_running(&rig, "a", 0)->kill_signal, 0);
    rig_finish(&rig);
}

TEST(forced_memory_closes_the_node_and_cores_cannot_be_forced)
{
    struct rig rig = with_tools(2, 0, "0");
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){CORES(3), .forces = true}), "could never fit");
    assert_int_equal(ask_for(&rig, 0, (struct resize){MEMORY(110), .forces = true}), RESIZE_GRANTED);
    rig_step(&rig, "b", "0", 1);
    rig_submit(&rig);
    assert_why(&rig, 2, "overdrawn by 10B");
    ask_for(&rig, 0, (struct resize){MEMORY(100)});
    assert_non_null(rig_running(&rig, "b", 0));
    rig_finish(&rig);
}

TEST(each_task_keeps_its_own_cores)
{
    struct rig rig = CLUSTER(16);
    struct step_spec *step = rig_step(&rig, "a", "0", 2);
    step->cores = 2;
    step->placement = (struct place_request){.mapping = MAP_OBJECT, .map_level = LEVEL_PACKAGE};
    rig_submit(&rig);
    assert_cpus(rig.model->attempts, "0-3 16-19");
    ask_for(&rig, 0, (struct resize){CORES(3)});
    assert_cpus(rig.model->attempts, "0-5 16-21");
    ask_for(&rig, 0, (struct resize){CORES(1)});
    assert_cpus(rig.model->attempts, "0-1 16-17");
    assert_int_equal(rig.model->nodes->free.of[RESOURCE_CORES], 14);
    rig_finish(&rig);
}

TEST(twenty_tasks_take_one_of_two_licences_in_turn)
{
    struct rig rig = with_tools(20, 2, "0-19");
    for (int index = 0; index < 20; index++)
        assert_int_equal(ask_for(&rig, index, (struct resize){TOOL(1), .waits = true}),
                         index < 2 ? RESIZE_GRANTED : RESIZE_QUEUED);
    for (int index = 0; index < 20; index++) {
        for (int other = index; other < 20; other++)
            assert_int_equal(rig_running(&rig, "a", other)->claim_count, other < index + 2);
        if (index % 2)
            ask_for(&rig, index, (struct resize){TOOL(0)});
        else
            rig_end(&rig, rig_running(&rig, "a", index), 0);
        assert_string_equal(rig.refusal.text, "");
    }
    assert_int_equal(rig.answers, 18);
    rig_finish(&rig);
}

TEST(of_two_that_wait_on_each_other_the_newest_is_refused)
{
    struct rig rig = with_tools(3, 1, "0-1");
    ask_for(&rig, 0, (struct resize){TOOL(1)});
    ask_for(&rig, 1, (struct resize){CORES(2)});
    assert_int_equal(ask_for(&rig, 0, (struct resize){CORES(2), .waits = true}), RESIZE_QUEUED);
    assert_refusal(&rig, ask_for(&rig, 1, (struct resize){TOOL(1), .waits = true}), "would wait for ever");
    rig_end(&rig, rig_running(&rig, "a", 1), 0);
    assert_int_equal(rig_running(&rig, "a", 0)->holding.cores, 2);
    assert_int_equal(rig.answers, 1);
    rig_finish(&rig);
}

TEST(a_holder_passes_one_that_waits_for_it)
{
    struct rig rig = with_tools(2, 2, "0-1");
    ask_for(&rig, 0, (struct resize){TOOL(1)});
    assert_int_equal(ask_for(&rig, 1, (struct resize){TOOL(2), .waits = true}), RESIZE_QUEUED);
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){TOOL(2)}), "held for an earlier resize");
    assert_int_equal(ask_for(&rig, 0, (struct resize){TOOL(2), .waits = true}), RESIZE_GRANTED);
    rig_finish(&rig);
}

TEST(a_queued_resize_comes_before_waiting_work_until_it_is_withdrawn_or_ends)
{
    struct rig rig = with_tools(3, 0, "0-9");
    assert_int_equal(ask_for(&rig, 0, (struct resize){CORES(3), .waits = true}), RESIZE_QUEUED);
    rig_end(&rig, rig_running(&rig, "a", 1), 0);
    assert_why(&rig, 1, "held for running work that waits to grow");
    rig_withdraw(&rig, rig_running(&rig, "a", 0)->serial);
    rig_settle(&rig);
    assert_non_null(rig_running(&rig, "a", 3));
    assert_int_equal(ask_for(&rig, 0, (struct resize){CORES(3), .waits = true}), RESIZE_QUEUED);
    rig_end(&rig, rig_running(&rig, "a", 0), 0);
    assert_int_equal(rig.answers, 1);
    assert_contains(rig.refusal.text, "has ended");
    rig_finish(&rig);
}

TEST(a_step_changes_wholly_or_not_at_all_and_for_its_later_attempts)
{
    struct rig rig = CLUSTER(5);
    rig_step(&rig, "a", "0-9", 1)->max_running = 2;
    rig_submit(&rig);
    struct resize resize = {.target = RESIZE_STEPS, .job = 1, CORES(3), .timeout_ms = {true, 7}};
    assert_refusal(&rig, ask(&rig, resize), "needs 6 cores in all");
    assert_int_equal(rig.refits, 0);
    resize.cores.value = 2;
    resize.max_running = (struct wish){true, 1};
    assert_int_equal(ask(&rig, resize), RESIZE_GRANTED);
    assert_int_equal(rig.refits, 2);
    rig_end(&rig, rig_running(&rig, "a", 0), 0);
    assert_null(rig_running(&rig, "a", 2));
    rig_end(&rig, rig_running(&rig, "a", 1), 0);
    assert_true(holding_equals(&rig_running(&rig, "a", 2)->holding, &(struct holding){2, .timeout_ms = 7}));
    resize.max_running.is_set = false;
    idset_add_range(&resize.indices, 2, INT64_MAX - 1);
    assert_refusal(&rig, ask(&rig, resize), "a/3 is not running");
    idset_clear(&resize.indices);
    rig_finish(&rig);
}

TEST(a_step_that_has_yet_to_start_cannot_be_made_impossible)
{
    struct rig rig = with_tools(1, 0, "0");
    rig_step(&rig, "b", "0", 1);
    rig_submit(&rig);
    assert_refusal(&rig,
                   ask(&rig, (struct resize){.target = RESIZE_STEPS, .job = 2, .step = NO_STEP, CORES(2)}),
                   "the rest of b could never start");
    assert_refusal(&rig, ask(&rig, (struct resize){.target = RESIZE_STEPS, .job = 2, .step = 1, CORES(1)}),
                   "no such step");
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){0}), "nothing to change");
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){MEMORY(-1)}), "give --memory");
    rig_finish(&rig);
}

TEST(a_node_shrinks_as_work_ends_and_grows_back)
{
    struct rig rig = with_tools(3, 0, "0-9");
    assert_refusal(&rig, ask(&rig, (struct resize){.target = RESIZE_NODE, CORES(4)}), "joined with 3 cores");
    assert_int_equal(ask(&rig, (struct resize){.target = RESIZE_NODE, CORES(1)}), RESIZE_GRANTED);
    for (int index = 0; index < 3; index++) {
        assert_null(rig_running(&rig, "a", 3));
        rig_end(&rig, rig_running(&rig, "a", index), 0);
    }
    assert_cpus(rig_running(&rig, "a", 3), "0-1");
    ask(&rig, (struct resize){.target = RESIZE_NODE, CORES(3)});
    assert_int_equal(HASH_COUNT(rig.model->attempts), 3);
    rig_finish(&rig);
}

TEST(a_launch_on_whole_nodes_changes_only_its_limits)
{
    struct rig rig = CLUSTER(2);
    struct layout *layout = &rig_step(&rig, "a", "0", 0)->layout;
    layout->node_count = 1;
    ARRAY_PUSH(layout->tasks, layout->size)->cores = 2;
    rig_submit(&rig);
    assert_refusal(&rig, ask_for(&rig, 0, (struct resize){CORES(1)}), "holds whole nodes");
    assert_int_equal(ask_for(&rig, 0, (struct resize){.memory_limit_bytes = {true, 9}}), RESIZE_GRANTED);
    assert_int_equal(rig.model->attempts->holding.memory_limit_bytes, 9);
    rig_finish(&rig);
}

static void add_ladder(struct rig *rig, int64_t second)
{
    struct step_spec *step = rig_step(rig, "a", "0-1", 1);
    step->retries = 3;
    step->memory_bytes = step->memory_limit_bytes = 10;
    *ARRAY_PUSH(step->later_memory.bytes, step->later_memory.count) = second;
    *ARRAY_PUSH(step->later_memory_limits.bytes, step->later_memory_limits.count) = second + 1;
}

TEST(only_a_retry_after_running_out_of_memory_takes_the_next_size)
{
    static const struct {
        struct fault fault;
        const char *cause;
        int64_t memory, limit;
    } story[] = {{{CAUSE_SIGNAL, .code = SIGKILL}, "signal", 10, 10},
                 {{CAUSE_OUT_OF_MEMORY, .detail = "it passed 10B"}, "out-of-memory", 10, 10},
                 {{CAUSE_OUT_OF_MEMORY, .detail = "it passed 41B"}, "out-of-memory", 40, 41},
                 {{CAUSE_OUT_OF_MEMORY, .detail = "it passed 41B"}, "out-of-memory", 40, 41}};
    struct rig rig = CLUSTER(1);
    add_ladder(&rig, 101);
    assert_refused(&rig, "could never be retried with more memory");
    add_ladder(&rig, 40);
    rig_submit(&rig);
    for (size_t i = 0; i < COUNT_OF(story); i++) {
        const struct attempt *attempt = rig_running(&rig, "a", 0);
        assert_true(holding_equals(&attempt->holding, &(struct holding){1, story[i].memory, story[i].limit}));
        rig_apply(&rig, EVENT_TASK_ENDED, attempt, story[i].fault);
        assert_string_equal(attempt_cause_name(attempt), story[i].cause);
        rig_end(&rig, attempt, 0);
    }
    const struct attempt *next = rig_running(&rig, "a", 1);
    assert_int_equal(next->holding.memory_bytes, 10);
    assert_string_equal(attempt_cause_name(next), "exit");
    rig_tell(&rig, (struct model_event){EVENT_STOP_JOB, .job = 1, .signal = SIGINT});
    assert_string_equal(attempt_cause_name(next), "killed");
    rig_end(&rig, next, 143);
    assert_int_equal(rig.result.exit_code, 137);
    assert_contains(rig.result.verdict.items[1], "rank 0 on n0 ran out of memory: it passed 41B");
    rig_finish(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_that_is_made_again_refits_again),
        cmocka_unit_test(growth_holds_back_a_second_job_until_it_shrinks),
        cmocka_unit_test(measured_memory_holds_work_back_and_is_not_counted_twice),
        cmocka_unit_test(forced_memory_closes_the_node_and_cores_cannot_be_forced),
        cmocka_unit_test(each_task_keeps_its_own_cores),
        cmocka_unit_test(twenty_tasks_take_one_of_two_licences_in_turn),
        cmocka_unit_test(of_two_that_wait_on_each_other_the_newest_is_refused),
        cmocka_unit_test(a_holder_passes_one_that_waits_for_it),
        cmocka_unit_test(a_queued_resize_comes_before_waiting_work_until_it_is_withdrawn_or_ends),
        cmocka_unit_test(a_step_changes_wholly_or_not_at_all_and_for_its_later_attempts),
        cmocka_unit_test(a_step_that_has_yet_to_start_cannot_be_made_impossible),
        cmocka_unit_test(a_node_shrinks_as_work_ends_and_grows_back),
        cmocka_unit_test(a_launch_on_whole_nodes_changes_only_its_limits),
        cmocka_unit_test(only_a_retry_after_running_out_of_memory_takes_the_next_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
