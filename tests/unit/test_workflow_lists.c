/* Matrices, rows and lines, and what steps inherit through needs of kind `each`. */
#include "tests/unit/workflow_fixture.h"

#include "tests/unit/unit.h"

#define STEPS "defaults: {run: x}\nsteps:\n"

static void assert_value(int64_t position, const char *name, const char *value)
{
    struct strings env = {0};
    items_variables(&job.steps->list.items, position, &env);
    assert_string_equal(env_get(&env, name), value);
    strings_clear(&env);
}

/* Makes the file, and the parameter "sheet" name it. */
static void give_sheet(const char *text)
{
    strings_printf(&overrides.params, "sheet=%s", scratch_file("s.csv", text));
}

#define SHEET "params: {sheet: }\n" STEPS "  a:\n    each-row: ${sheet}\n    "

TEST(a_matrix_runs_its_last_name_fastest)
{
    assert_accepted(STEP_A "start: 1\n    matrix: {m: [007, no], n: [2.10, b, c]}\n    workdir: ${m}");
    assert_indices(0, "1-6");
    assert_true(job.steps->indexed && job.steps->list.start == 1 && job.steps->list_step_count == 1);
    assert_value(1, "m", "007");
    assert_value(3, "m", "no");
    assert_value(3, "n", "2.10");
    assert_error(STEP_A "matrix: {m: []}", "4:17: \"m\" has no values, so the matrix is empty",
                 "give it some, or remove it");
    assert_error(STEP_A "matrix: {m: 1-5}", "4:17: \"m\" cannot be text", "write it like m: [1, 2, 3]");
}

TEST(rows_have_the_same_names)
{
    assert_accepted(STEP_A "each-row: [{p: 1, q: 2}, {q: '', p: 3}]");
    assert_indices(0, "0-1");
    assert_value(1, "p", "3");
    assert_value(1, "q", "");
    assert_error(STEP_A "each-row: [{p: 1, q: 2}, {p: 3}]",
                 "4:30: this row has no \"q\", which the first row has",
                 "give every row the same names, with \"\" for an empty value");
    assert_error(STEP_A "each-row: [a.csv]", "4:16: a row must be a map",
                 "write it like each-row: [{sample: a, reads: a.fq}, {sample: b, reads: b.fq}]");
}

TEST(names_may_not_clash)
{
    assert_accepted(STEP_A "matrix: {HOME: [1]}");
    assert_error(STEP_A "matrix: {MUSTER_X: [1]}", "4:14: names like MUSTER_X are Muster's own",
                 "choose another name");
    assert_error(STEP_A "matrix: {m: [1]}\nparams: {m: 1}",
                 "4:14: \"m\" is set both by \"params\" and by \"matrix\"", "rename one of them");
    assert_error(STEPS "  a: {matrix: {m: [1]}}\n  b: {needs: {a: each}, env: {m: 2}}",
                 "4:31: \"m\" is set both by \"env\" and by \"matrix\" (line 3)", "rename one of them");
}

TEST(a_file_that_no_step_writes_is_checked_first)
{
    give_sheet("sample\na\nb\n");
    assert_accepted(SHEET "workdir: ${sample}");
    assert_indices(0, "");
    assert_true(job.steps->indexed && job.steps->list.kind == LISTING_ROWS &&
                job.steps->indices_from == NO_STEP);
    assert_string_equal(job.steps->list.file, scratch_paths.items[0]);
    assert_error(SHEET "workdir: ${smaple}", "6:14: unknown variable ${smaple} in step \"a\"",
                 "did you mean \"sample\"?");
    give_sheet("a,b\n1\n");
    assert_refused(SHEET);
    assert_contains(report.data, "/s.csv:2: the row ends before the column \"b\"");
    strings_clear(&overrides.params);
    assert_error(STEP_A "each-line: /no/such", "4:16: cannot read /no/such: No such file or directory",
                 "check the path; if a step writes the file, add that step to \"needs\"");
    assert_error(STEP_A "each-line: ${MUSTER_JOB}", "4:16: unknown variable ${MUSTER_JOB}",
                 "a list's path can use only parameters and the submitter's variables");
}

TEST(a_later_file_may_have_any_columns)
{
    assert_accepted(STEPS "  a:\n  b: {needs: a, each-row: later.csv}\n  c: {needs: {b: each}}\n"
                          "  d: {needs: {c: each}, workdir: '${any}'}");
    assert_true(starts_with(job.steps[1].list.file, job.folder));
    assert_true(job.steps[2].indices_from == 1 && job.steps[3].indices_from == 2 && job.steps[3].indexed);
    assert_true(job.steps[3].list_step_count == 1 && job.steps[3].list_steps[0] == 1);
    assert_indices(3, "");
    assert_refused(STEPS "  a:\n  b: {needs: a, each-line: later, workdir: '${any}'}");
}

TEST(resuming_passes_over_files_and_lost_names)
{
    overrides.resuming = true;
    strings_add(&overrides.params, "gone=1");
    strings_add(&overrides.indices, "gone=1");
    assert_accepted(STEP_A "each-line: /no/such\n    workdir: ${MUSTER_ITEM}");
}

TEST(each_passes_on_indices_and_variables)
{
    const char *chain = STEPS "  c: {needs: {b: each, a: each}, workdir: '${m}'}\n  b: {needs: {a: each}}\n"
                              "  a: {matrix: {m: [1, 2, 3]}, start: 5}\n  all: {needs: c}\n";
    assert_accepted(chain);
    assert_indices(0, "5-7");
    assert_true(job.steps->indexed && job.steps->indices_from == NO_STEP && !job.steps[3].indexed);
    assert_true(job.steps->list_step_count == 1 && job.steps->list_steps[0] == 2);
    strings_add(&overrides.indices, "b=6");
    assert_accepted(chain);
    assert_indices(0, "6");
    assert_indices(2, "5-7");
    strings_add(&overrides.indices, "a=6,8");
    assert_refused(chain);
    assert_string_equal(report.data,
                        "muster: --indices: step \"a\" has no index 8: its \"matrix\" gives 5-7\n");
}

TEST(an_index_needs_one_that_exists)
{
    assert_accepted(STEPS
                    "  a: {indices: 0-9000000000000:2}\n  b: {needs: {a: each}, indices: 4-9000000000000:6}");
    assert_error(STEPS "  a: {indices: '0-20:2,30-40'}\n  b: {needs: {a: each}, indices: '4,8,30-41'}",
                 "4:15: b/41 needs a/41, which does not exist",
                 "give both steps the same indices, or use success to wait for the whole step");
    assert_error(STEPS "  a:\n  b: {count: 2}\n  c: {needs: {a: each, b: each}}",
                 "5:15: c/1 needs a/1, which does not exist",
                 "use success to wait for a step without indices");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(a_matrix_runs_its_last_name_fastest),
        WORKFLOW_TEST(rows_have_the_same_names),
        WORKFLOW_TEST(names_may_not_clash),
        WORKFLOW_TEST(a_file_that_no_step_writes_is_checked_first),
        WORKFLOW_TEST(a_later_file_may_have_any_columns),
        WORKFLOW_TEST(resuming_passes_over_files_and_lost_names),
        WORKFLOW_TEST(each_passes_on_indices_and_variables),
        WORKFLOW_TEST(an_index_needs_one_that_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
