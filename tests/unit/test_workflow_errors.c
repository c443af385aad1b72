/* What a user reads about a bad workflow. */
#include "tests/unit/workflow_fixture.h"

static void all_errors_come_once_and_in_file_order(void **state)
{
    (void)state;
    assert_refused("steps:\n"
                   "  a: {needs: b}\n"
                   "  b: {needs: a, taks: 2}\n"
                   "defaults: {run: [x, '${HOEM}'], timeout: 10}\n");
    assert_string_equal(buffer_text(&report),
                        "w.yaml:3:14: needs form a cycle: b -> a -> b\n"
                        "    3 |   b: {needs: a, taks: 2}\n"
                        "      |              ^ none of these steps could start: remove one of the needs\n"
                        "w.yaml:3:17: unknown key \"taks\" in step \"b\"\n"
                        "    3 |   b: {needs: a, taks: 2}\n"
                        "      |                 ^ did you mean \"tasks\"?\n"
                        "w.yaml:4:21: unknown variable ${HOEM} in step \"b\"\n"
                        "    4 | defaults: {run: [x, '${HOEM}'], timeout: 10}\n"
                        "      |                     ^ did you mean \"HOME\"?\n"
                        "w.yaml:4:42: the time \"10\" has no unit\n"
                        "    4 | defaults: {run: [x, '${HOEM}'], timeout: 10}\n"
                        "      |                                          ^ write 10s, 10m or 10h\n");
}

static void keys_of_other_tools_are_translated(void **state)
{
    (void)state;
    assert_error("steps: {a: {command: x}}", "1:13: unknown key \"command\" in step \"a\"",
                 "did you mean \"run\"?");
    assert_error(STEP_A "depends_on: b", "4:5: unknown key \"depends_on\" in step \"a\"",
                 "did you mean \"needs\"?");
    assert_error(STEP_A "array: 1-3", "4:5: unknown key \"array\" in step \"a\"",
                 "did you mean \"indices\"?");
    assert_error(STEP_A "time: 1h", "4:5: unknown key \"time\" in step \"a\"", "did you mean \"timeout\"?");
    assert_error("jobs: {a: {run: x}}", "1:1: unknown key \"jobs\"", "did you mean \"steps\"?");
    assert_error("tasks: {a: {run: x}}", "1:1: unknown key \"tasks\"", "did you mean \"steps\"?");
}

static void misplaced_keys_are_explained(void **state)
{
    (void)state;
    assert_error(STEP_A "\ntimeout: 1h", "5:1: unknown key \"timeout\"",
                 "this is a step's key: put it in a step, or in \"defaults\"");
    assert_error(STEP_A "\nb: {run: x}", "5:1: unknown key \"b\"",
                 "if this is a step, indent it one level beneath \"steps\"");
    assert_error(STEP_A "\n  tasks: 2", "5:10: \"tasks\" cannot be text",
                 "here it is a step's name: indent it beneath the step that it belongs to");
}

static void the_shape_is_checked(void **state)
{
    (void)state;
    const char *start = "start with steps: {hello: {run: echo hello}}";
    const char *like = "write it like steps: {hello: {run: echo hello}}";
    assert_error("", "1:1: the workflow is empty", start);
    assert_error("name: a", "1:1: the workflow has no \"steps\"", start);
    assert_error("- a", "1:1: this is not a workflow, which is a map with the key \"steps\"", start);
    assert_error("steps: {}", "1:8: there are no steps", like);
    assert_error("steps: [a]", "1:8: \"steps\" cannot be a list", like);
    assert_error("steps: {a: {}}", "1:9: step \"a\" has no \"run\"",
                 "indent a line like run: ./solver input.dat beneath it");
    assert_error("steps: {a: {run: []}}", "1:18: the command is empty",
                 "for a step that does nothing, write run: \"true\"");
    assert_error("steps: {a: {run: [x, y: z]}}", "1:22: an item of this list cannot be a map",
                 "if it is meant as text, put it in quotes");
    assert_error(STEP_A "tasks:", "4:5: \"tasks\" has no value", "write it like tasks: 4");
    assert_error(STEP_A "\n  a: {run: y}", "5:3: \"a\" is given twice, on lines 2 and 5",
                 "remove or rename one of them");
}

static void values_are_checked(void **state)
{
    (void)state;
    assert_error(STEP_A "tasks: 0", "4:12: \"tasks\" cannot be \"0\"",
                 "use a whole number from 1 to 1000000");
    assert_error(STEP_A "count: ${n}", "4:12: \"count\" cannot be \"${n}\"",
                 "write the value itself: variables are replaced only in run, env and paths");
    assert_error(STEP_A "timeout: 10:30", "4:14: the time \"10:30\" is ambiguous", "write 10h30m or 10m30s");
    assert_error(STEP_A "on-failure: kill-stpe", "4:17: \"kill-stpe\" is not a failure action",
                 "did you mean \"kill-step\"?");
    assert_error(STEP_A "workdir: ~/out", "4:14: only a shell reads \"~\" as the home folder",
                 "write ${HOME} in its place");
    assert_error("defaults: {grace: 5}\n" STEP_A "grace: 5s", "1:19: the time \"5\" has no unit",
                 "write 5s, 5m or 5h");
}

static void indices_are_checked(void **state)
{
    (void)state;
    assert_error(STEP_A "indices: [1, 5-3]", "4:18: the range 5-3 runs backwards", "write 3-5");
    assert_error(STEP_A "indices: []", "4:14: \"\" is not a number or a range",
                 "write a set like 10-19 or 3,7,20-30:5");
    assert_error(STEP_A "indices: 1\n    count: 2",
                 "5:5: \"count\" and \"indices\" (line 4) both give the indices", "keep one of them");
    assert_error(STEP_A "start: 1", "4:5: \"start\" has no effect here",
                 "use it with \"count\", \"matrix\", \"each-row\" or \"each-line\"");
    assert_error(STEP_A "count: 2\n    start: 9223372036854775807",
                 "4:12: the last index would be over the limit of 2^63-1", "lower \"start\" or \"count\"");
}

static void needs_are_checked(void **state)
{
    (void)state;
    assert_error(STEP_A "needs: slove\n  solve: {run: x}", "4:12: unknown step \"slove\"",
                 "did you mean \"solve\"?");
    assert_error(STEP_A "needs: b, c", "4:12: unknown step \"b, c\"",
                 "write several steps as a list: [a, b]");
    assert_error(STEP_A "needs: {b: ok}\n  b: {run: x}", "4:16: \"ok\" is not a kind of need",
                 "use success, each, failure, always or ready");
    assert_error(STEP_A "needs: a", "4:12: needs form a cycle: a -> a",
                 "none of these steps could start: remove one of the needs");
}

static void names_are_checked(void **state)
{
    (void)state;
    assert_error("steps: {a/b: {run: x}}", "1:9: \"a/b\" cannot be a step's name",
                 "use up to 200 letters, digits and \"_-.+\", with no \"-\" or \".\" first");
    assert_error("name: ''\n" STEP_A, "1:7: \"\" cannot be a job's name",
                 "use 1 to 200 visible characters, on one line");
    assert_error("params: {a-b: 1}\n" STEP_A, "1:10: \"a-b\" cannot be a variable's name",
                 "use letters, digits and \"_\", with no digit first");
    assert_error(STEP_A "env: {MUSTER_RANK: 1}", "4:11: Muster sets MUSTER_RANK itself, for each task",
                 "choose another name");
}

static void variables_are_checked(void **state)
{
    (void)state;
    assert_error("params:\n  input:\n" STEP_A, "2:3: the parameter \"input\" has no value",
                 "give one here, or with --set input=VALUE");
    assert_error(STEP_A "workdir: ${nowhere}", "4:14: unknown variable ${nowhere} in step \"a\"",
                 "add it to \"params\" or \"env\", or write $${nowhere} to keep it as text");
    assert_error(STEP_A "env: {LIBS: '${LIBS}:x'}", "4:17: unknown variable ${LIBS} in step \"a\"",
                 "here it means the submitter's LIBS, which is not set");
    assert_error(STEP_A "env: {A: '${B}', B: '${A}'}", "4:25: variables form a cycle: B -> A -> B",
                 "write one of them without the next");
}

static void overrides_are_checked(void **state)
{
    (void)state;
    strings_split(&overrides.params, "mseh=1 other=1 mesh", " ");
    strings_split(&overrides.indices, "a=9-1 zzz=1", " ");
    strings_split(&overrides.on_failure, "ignroe", " ");
    assert_refused("params: {mesh: 1}\n" STEP_A);
    assert_string_equal(
        buffer_text(&report),
        "muster: --set mseh=1: unknown parameter \"mseh\": did you mean \"mesh\"?\n"
        "muster: --set other=1: unknown parameter \"other\": it is not under \"params\" in w.yaml\n"
        "muster: --set mesh: write --set NAME=VALUE\n"
        "muster: --indices a=9-1: the range 9-1 runs backwards: write 1-9\n"
        "muster: --indices zzz=1: unknown step \"zzz\": it is not under \"steps\" in w.yaml\n"
        "muster: --on-failure ignroe: \"ignroe\" is not a failure action: did you mean \"ignore\"?\n");
}

static void a_missing_file_is_named(void **state)
{
    (void)state;
    assert_int_equal(workflow_load("no-such.yaml", &overrides, NULL, &job, &report), -1);
    assert_string_equal(buffer_text(&report),
                        "muster: cannot read no-such.yaml: No such file or directory\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(all_errors_come_once_and_in_file_order),
        WORKFLOW_TEST(keys_of_other_tools_are_translated),
        WORKFLOW_TEST(misplaced_keys_are_explained),
        WORKFLOW_TEST(the_shape_is_checked),
        WORKFLOW_TEST(values_are_checked),
        WORKFLOW_TEST(indices_are_checked),
        WORKFLOW_TEST(needs_are_checked),
        WORKFLOW_TEST(names_are_checked),
        WORKFLOW_TEST(variables_are_checked),
        WORKFLOW_TEST(overrides_are_checked),
        WORKFLOW_TEST(a_missing_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
