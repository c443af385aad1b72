/* Settings files, beneath a workflow. */
#include "tests/unit/workflow_fixture.h"

#include "tests/unit/unit.h"

static void assert_bad_settings(const char *text, const char *problem, const char *fix)
{
    overrides.config = scratch_file("config.yaml", text);
    assert_refused(STEP_A);
    assert_true(starts_with(report.data, overrides.config));
    assert_contains(report.data, problem);
    assert_contains(report.data, fix);
}

TEST(the_workflow_wins_over_the_settings)
{
    overrides.config =
        scratch_file("config.yaml", "defaults:\n  on-failure: kill-job\n  retries: 1\n  cores: 2\n"
                                    "  count: 3\n  env: {A: s, B: s, C: s}\n");
    assert_accepted("defaults: {run: x, retries: 2, env: {B: d, C: d}}\n"
                    "steps: {a: {}, b: {retries: 3, indices: 7, on-failure: ignore, env: {C: o}}}");
    const struct step_spec *a = &job.steps[0];
    const struct step_spec *b = &job.steps[1];
    assert_true(a->cores == 2 && a->retries == 2 && b->retries == 3);
    assert_true(idset_count(&a->indices) == 3 && idset_count(&b->indices) == 1);
    assert_true(a->on_failure == ACTION_KILL_JOB && b->on_failure == ACTION_IGNORE);
    assert_contains(a->on_failure_origin, "/config.yaml:2");
    assert_string_equal(b->on_failure_origin, "w.yaml:2");
    assert_string_equal(env_get(&b->programs->env, "A"), "s");
    assert_string_equal(env_get(&b->programs->env, "B"), "d");
    assert_string_equal(env_get(&b->programs->env, "C"), "o");
}

TEST(licenses_come_from_pools)
{
    overrides.config = scratch_file("config.yaml", "licenses: {matlab: 4, ansys: 0}");
    assert_accepted(STEP_A "licenses: {matlab: 2}");
    assert_true(job.pool_count == 2 && job.pools[0].count == 4);
    assert_true(job.steps->license_count == 1 && job.steps->licenses->count == 2);
    assert_string_equal(job.steps->licenses->name, "matlab");
    assert_error(STEP_A "licenses: {matlab: 5}", "4:24: the pool of \"matlab\" licences has only 4",
                 "ask for fewer, or enlarge the pool in the settings");
    assert_error(STEP_A "licenses: {matlb: 1}", "4:16: there is no pool of \"matlb\" licences",
                 "did you mean \"matlab\"?");
}

TEST(errors_quote_the_settings_file)
{
    assert_bad_settings("\ndefaults: {grace: 5}", ":2:19: the time \"5\" has no unit",
                        "2 | defaults: {grace: 5}");
    assert_bad_settings("licences: {a: 1}", ":1:1: unknown key \"licences\"", "did you mean \"licenses\"?");
    assert_bad_settings("retries: 1", ":1:1: unknown key \"retries\"", "put it in \"defaults\"");
    assert_bad_settings("accounting: {gatherer: ps}", ":1:24: ", "use auto, rusage, proc or cgroup");
    assert_bad_settings("licenses: {a: [", "not valid YAML", "^");
    assert_bad_settings("- a", ":1:1: these are not settings", "write them like defaults:");
    overrides.config = "/no/such.yaml";
    assert_refused(STEP_A);
    assert_string_equal(report.data, "muster: cannot read /no/such.yaml: No such file or directory\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(the_workflow_wins_over_the_settings),
        WORKFLOW_TEST(licenses_come_from_pools),
        WORKFLOW_TEST(errors_quote_the_settings_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
