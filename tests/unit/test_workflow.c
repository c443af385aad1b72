/* Good workflow files, and the command line's overrides. */
#include "tests/unit/workflow_fixture.h"

#include <stdio.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "workflows/keys.h"

static void assert_list(const struct strings *list, const char *expected)
{
    char *joined = strings_join(list, "|");
    assert_string_equal(joined, expected);
    free(joined);
}

static void assert_action(size_t step, enum failure_action action, const char *origin)
{
    assert_int_equal(job.steps[step].on_failure, action);
    assert_string_equal(job.steps[step].on_failure_origin, origin);
}

static void a_bare_step_has_the_built_in_values(void **state)
{
    (void)state;
    assert_accepted("steps: {a: {run: echo $x}}");
    const struct step_spec *step = &job.steps[0];
    assert_string_equal(job.name, "w");
    assert_list(&job.env, "HOME=/home/ada|PATH=/bin");
    assert_int_equal(job.step_count, 1);
    assert_int_equal(step->program_count, 1);
    assert_string_equal(step->programs->script, "echo $x");
    assert_null(step->programs->workdir);
    assert_int_equal(step->programs->tasks, 1);
    assert_int_equal(step->cores, 1);
    assert_false(step->indexed);
    assert_indices(0, "0");
    assert_int_equal(step->max_running, 0);
    assert_int_equal(step->timeout_ms, 0);
    assert_int_equal(step->grace_ms, 10000);
    assert_action(0, ACTION_KILL_INDEX, DEFAULT_ORIGIN);
}

static void every_key_arrives(void **state)
{
    (void)state;
    assert_accepted("name: my sweep\n"
                    "params: {mesh: 128}\n"
                    "steps:\n"
                    "  solve:\n"
                    "    run: [./solver, \"${mesh}\", \"$${x}\", \"$y\", \"\"]\n"
                    "    workdir: out/${MUSTER_INDEX}\n"
                    "    indices: [20-30:5, 3, \"7,8\"]\n"
                    "    max-running: 3\n"
                    "    tasks: 4\n"
                    "    cores: 2\n"
                    "    timeout: 1h30m\n"
                    "    grace: 0\n"
                    "    on-failure: kill-job\n");
    const struct step_spec *step = &job.steps[0];
    assert_string_equal(job.name, "my sweep");
    assert_list(&job.params, "mesh=128");
    assert_null(step->programs->script);
    assert_list(&step->programs->argv, "./solver|${mesh}|$${x}|$y|");
    assert_string_equal(step->programs->workdir, "out/${MUSTER_INDEX}");
    assert_true(step->indexed);
    assert_indices(0, "3,7-8,20-30:5");
    assert_int_equal(step->max_running, 3);
    assert_int_equal(step->programs->tasks, 4);
    assert_int_equal(step->cores, 2);
    assert_int_equal(step->timeout_ms, 5400000);
    assert_int_equal(step->grace_ms, 0);
    assert_action(0, ACTION_KILL_JOB, "w.yaml:13");
}

static void values_are_text(void **state)
{
    (void)state;
    assert_accepted("params: {a: 007, b: no, c: 2.10, d: null, e: ~, f: '', g: !!str 1}\n"
                    "steps:\n"
                    "  1: {run: [true, 007, no, 2.10], tasks: 010}\n"
                    "  no:\n"
                    "    run: true\n"
                    "    timeout: 09:00:00\n"
                    "    grace: 11:00:00\n");
    assert_list(&job.params, "a=007|b=no|c=2.10|d=null|e=~|f=|g=1");
    assert_list(&job.steps[0].programs->argv, "true|007|no|2.10");
    assert_int_equal(job.steps[0].programs->tasks, 10);
    assert_int_equal(job.steps[1].timeout_ms, 9 * 3600000);
    assert_int_equal(job.steps[1].grace_ms, 11 * 3600000);
}

static void a_steps_indices_replace_those_of_defaults(void **state)
{
    (void)state;
    assert_accepted("defaults: {run: x, count: 3, start: 1}\n"
                    "steps:\n"
                    "  a:\n"
                    "  b: {indices: 5}\n"
                    "  c: {start: 10}\n"
                    "  d: {count: 9223372036854775807}\n");
    assert_indices(0, "1-3");
    assert_indices(1, "5");
    assert_indices(2, "10-12");
    assert_indices(3, "1-9223372036854775807");
}

static void needs_take_three_forms(void **state)
{
    (void)state;
    assert_accepted("defaults: {run: x, needs: a}\n"
                    "steps:\n"
                    "  a:\n"
                    "  b: {needs: [d, a, d]}\n"
                    "  c: {needs: {b: success}}\n"
                    "  d:\n"
                    "  e: {needs: []}\n");
    const size_t counts[] = {0, 2, 1, 1, 0};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_int_equal(job.steps[i].need_count, counts[i]);
    assert_int_equal(job.steps[1].needs[0].step, 3);
    assert_int_equal(job.steps[1].needs[1].step, 0);
    assert_int_equal(job.steps[2].needs[0].step, 1);
    assert_int_equal(job.steps[3].needs[0].step, 0);
}

static void env_merges_by_name_and_follows_what_it_names(void **state)
{
    (void)state;
    assert_accepted("defaults:\n"
                    "  env: {OUT: '${BASE}/${CASE}', BASE: old, PATH: 'bin:${PATH}'}\n"
                    "steps:\n"
                    "  a: {run: [x, '${OUT}'], env: {CASE: '${MUSTER_INDEX}', BASE: '${HOME}'}}\n");
    assert_list(&job.steps[0].programs->env,
                "BASE=${HOME}|CASE=${MUSTER_INDEX}|OUT=${BASE}/${CASE}|PATH=bin:${PATH}");
}

static void an_explicit_key_beats_a_merged_one(void **state)
{
    (void)state;
    assert_accepted("x-big: &big {run: x, tasks: 8, cores: 4}\n"
                    ".small: &small {tasks: 1, grace: 1s}\n"
                    "steps:\n"
                    "  before: {tasks: 2, <<: *big}\n"
                    "  after: {<<: *big, tasks: 3}\n"
                    "  both: {<<: [*small, *big]}\n");
    assert_int_equal(job.steps[0].programs->tasks, 2);
    assert_int_equal(job.steps[1].programs->tasks, 3);
    assert_int_equal(job.steps[2].programs->tasks, 1);
    assert_int_equal(job.steps[2].cores, 4);
    assert_int_equal(job.steps[2].grace_ms, 1000);
}

static void the_nearest_failure_action_wins(void **state)
{
    (void)state;
    const char *text = "defaults: {run: x, on-failure: ignore}\n"
                       "steps:\n"
                       "  a:\n"
                       "  b: {on-failure: kill-step}\n";
    assert_accepted(text);
    assert_action(0, ACTION_IGNORE, "w.yaml:1");
    assert_action(1, ACTION_KILL_STEP, "w.yaml:4");

    strings_split(&overrides.on_failure, "a=kill-index ignore kill-job", " ");
    assert_accepted(text);
    assert_action(0, ACTION_KILL_INDEX, "--on-failure");
    assert_action(1, ACTION_KILL_JOB, "--on-failure");
}

static void the_command_line_sets_params_and_indices(void **state)
{
    (void)state;
    strings_split(&overrides.params, "mesh=1 input=a=${b} mesh=", " ");
    strings_split(&overrides.indices, "a=1 a=4-6 b=7", " ");
    assert_accepted("params: {mesh: 128, input: , kept: 1}\nsteps: {a: {run: x, count: 99}, b: {run: x}}");
    assert_list(&job.params, "mesh=|input=a=${b}|kept=1");
    assert_indices(0, "4-6");
    assert_indices(1, "7");
    assert_true(job.steps[1].indexed);
}

static void a_file_gives_the_name_and_the_folder(void **state)
{
    (void)state;
    char pattern[] = "/tmp/muster-test-XXXXXX";
    char *folder = must(realpath(must(mkdtemp(pattern)), NULL));
    char *path = path_join(folder, "./sweep.v2.yml");
    FILE *file = must(fopen(path, "w"));
    fputs(STEP_A, file);
    fclose(file);
    int result = workflow_load(path, &overrides, NULL, &job, &report);
    remove_tree(folder);
    assert_int_equal(result, 0);
    assert_string_equal(job.name, "sweep.v2");
    assert_string_equal(job.folder, folder);
    free(path);
    free(folder);
}

static void every_example_in_the_table_is_accepted(void **state)
{
    (void)state;
    overrides.config = scratch_file("config.yaml", "licenses: {matlab: 1}");
    overrides.resuming = true;
    for (size_t i = 0; i < step_keys.count; i++) {
        const struct key *key = &step_keys.keys[i];
        char *text = xasprintf("defaults: {run: x, count: 1}\nsteps:\n  prepare:\n  b: {needs: a}\n"
                               "  a:\n    %s: %s\n    %s",
                               key->name, key->example, key->flags & KEY_OF_SERVICE ? "service: true" : "");
        assert_accepted(text);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(a_bare_step_has_the_built_in_values),
        WORKFLOW_TEST(every_key_arrives),
        WORKFLOW_TEST(values_are_text),
        WORKFLOW_TEST(a_steps_indices_replace_those_of_defaults),
        WORKFLOW_TEST(needs_take_three_forms),
        WORKFLOW_TEST(env_merges_by_name_and_follows_what_it_names),
        WORKFLOW_TEST(an_explicit_key_beats_a_merged_one),
        WORKFLOW_TEST(the_nearest_failure_action_wins),
        WORKFLOW_TEST(the_command_line_sets_params_and_indices),
        WORKFLOW_TEST(a_file_gives_the_name_and_the_folder),
        WORKFLOW_TEST(every_example_in_the_table_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
