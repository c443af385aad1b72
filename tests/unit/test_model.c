#include <signal.h>

#include "tests/unit/model_fixture.h"

TEST(a_huge_strided_set_is_reported_in_its_own_terms)
{
    struct rig rig = rig_create(2);
    rig_step(&rig, "a", "7,10-9223372036854775800:10", 1)->on_failure = ACTION_KILL_STEP;
    rig_submit(&rig);
    rig_end(&rig, rig_running(&rig, "a", 7), 0);
    rig_end(&rig, rig_running(&rig, "a", 10), 0);
    rig_end(&rig, rig_running(&rig, "a", 30), 3);
    rig_end(&rig, rig_running(&rig, "a", 20), 143);
    assert_int_equal(rig.result.exit_code, 3);
    assert_indices(&rig, 0, STATE_DONE, "7,10");
    assert_indices(&rig, 0, STATE_FAILED, "30");
    assert_indices(&rig, 0, STATE_CANCELLED, "20,40-9223372036854775800:10");
    assert_string_equal(rig.result.verdict.items[0], "a/30 failed: rank 0 on n0 exited with status 3");
    rig_destroy(&rig);
}

TEST(a_step_wider_than_the_node_is_refused)
{
    struct rig rig = rig_create(4);
    rig_step(&rig, "wide", "0", 3)->cores = 2;
    struct strings refusal = {0};
    assert_null(model_submit(rig.model, &rig.spec, NULL, &refusal));
    assert_contains(refusal.items[0], "needs 6 cores");
    strings_clear(&refusal);
    rig_destroy(&rig);
}

TEST(small_work_fills_a_gap_and_then_yields_to_wide_work)
{
    struct rig rig = rig_create(4);
    rig_step(&rig, "long", "0", 2);
    rig_submit(&rig);
    rig_step(&rig, "wide", "0", 4);
    rig_step(&rig, "small", "0-999", 1);
    rig_submit(&rig);
    rig_end(&rig, rig_running(&rig, "small", 0), 0);
    assert_non_null(rig_running(&rig, "small", 2));
    rig_end(&rig, rig_running(&rig, "long", 0), 0);
    rig_end(&rig, rig_running(&rig, "small", 1), 0);
    assert_null(rig_running(&rig, "small", 3));
    rig_end(&rig, rig_running(&rig, "small", 2), 0);
    assert_non_null(rig_running(&rig, "wide", 0));
    rig_destroy(&rig);
}

/* How many indices of the first step start before anything else does. */
static int length_of_turn(struct rig *rig)
{
    rig_submit(rig);
    int count = 0;
    for (const struct attempt *attempt; (attempt = rig_running(rig, "wide", count)); count++) {
        rig_snapshot(rig);
        rig_end(rig, attempt, 0);
    }
    rig_finish(rig);
    return count;
}

TEST(a_turn_is_long_only_against_narrower_arrays)
{
    const struct {
        const char *indices;
        int tasks, length;
    } rivals[] = {{"0-99", 3, 32}, {"0-99", 4, 1}, {"0", 1, 1}};
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        struct rig rig = CLUSTER(4);
        rig_step(&rig, "wide", "0-99", 4);
        rig_step(&rig, "small", "0-99", 1);
        rig_step(&rig, "rival", rivals[i].indices, rivals[i].tasks);
        assert_int_equal(length_of_turn(&rig), rivals[i].length);
    }
}

TEST(a_pipeline_does_not_wait_for_a_long_turn)
{
    struct rig rig = CLUSTER(4);
    rig_step(&rig, "wide", "0-99", 4);
    rig_need(rig_step(&rig, "after", "0-99", 1), 0)->kind = NEED_EACH;
    assert_int_equal(length_of_turn(&rig), 2);
}

TEST(a_rank_that_never_joins_is_missed_in_either_order)
{
    for (int joins_first = 0; joins_first < 2; joins_first++) {
        struct rig rig = rig_create(2);
        rig_step(&rig, "a", "0", 2)->on_failure = ACTION_IGNORE;
        rig_submit(&rig);
        struct attempt *attempt = rig_running(&rig, "a", 0);
        for (int turn = 0; turn < 2; turn++) {
            assert_int_equal(attempt->kill_signal, 0);
            rig_apply(&rig, turn == joins_first ? EVENT_TASK_ENDED : EVENT_JOINED, attempt,
                      (struct fault){.rank = turn == joins_first});
        }
        assert_int_equal(attempt->kill_signal, SIGTERM);
        rig_end(&rig, attempt, 143);
        assert_int_equal(rig.result.exit_code, 1);
        assert_contains(rig.result.verdict.items[0], "rank 1 on n0 left its world early");
        rig_destroy(&rig);
    }
}

TEST(a_long_chain_is_skipped_without_recursion)
{
    struct rig rig = rig_create(1);
    for (int i = 0; i < 100000; i++) {
        struct step_spec *step = rig_step(&rig, "link", "0", 1);
        if (i > 0)
            rig_need(step, i - 1);
    }
    rig_submit(&rig);
    rig_end(&rig, rig.model->attempts, 1);
    assert_int_equal(rig.result.steps[99999].state, STATE_SKIPPED);
    rig_destroy(&rig);
}

TEST(every_third_of_many_indices_may_fail)
{
    struct rig rig = rig_create(1);
    rig_step(&rig, "a", "0-99999", 1);
    rig_submit(&rig);
    for (struct order order; rig.model->attempts;) {
        const struct attempt *attempt = rig.model->attempts;
        struct model_event event = {EVENT_TASK_ENDED, .serial = attempt->serial, .node = rig.model->nodes,
                                    .fault.code = attempt->index % 3 == 2};
        model_apply(rig.model, &event);
        event.kind = EVENT_ATTEMPT_ENDED;
        model_apply(rig.model, &event);
        if (model_next(rig.model, &order) && order.kind == ORDER_START)
            model_commit(rig.model, &order);
    }
    rig_settle(&rig);
    assert_int_equal(idset_count(&rig.result.steps[0].indices[STATE_FAILED]), 33333);
    assert_int_equal(idset_range_count(&rig.result.steps[0].indices[STATE_DONE]), 33334);
    rig_destroy(&rig);
}

/* It is stored, so a change to it would make old jobs' lists look edited. */
TEST(a_lists_mark_is_fixed)
{
    struct list_spec list = {.start = 1};
    strings_add(&list.items.names, "x");
    items_add_value(&list.items, "a", 1);
    char *mark = list_mark(&list);
    assert_string_equal(mark, "1:209cc8bef34c8260");
    items_add_value(&list.items, "b", 1);
    assert_true(list_extends(&list, mark));
    list.start = 2;
    assert_false(list_extends(&list, mark));
    free(mark);
    items_clear(&list.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_huge_strided_set_is_reported_in_its_own_terms),
        cmocka_unit_test(a_step_wider_than_the_node_is_refused),
        cmocka_unit_test(small_work_fills_a_gap_and_then_yields_to_wide_work),
        cmocka_unit_test(a_turn_is_long_only_against_narrower_arrays),
        cmocka_unit_test(a_pipeline_does_not_wait_for_a_long_turn),
        cmocka_unit_test(a_rank_that_never_joins_is_missed_in_either_order),
        cmocka_unit_test(a_long_chain_is_skipped_without_recursion),
        cmocka_unit_test(every_third_of_many_indices_may_fail),
        cmocka_unit_test(a_lists_mark_is_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
