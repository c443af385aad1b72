/* Needs, services, failure rules, resources, output files and fingerprints. */
#include "tests/unit/workflow_fixture.h"

#include "tests/unit/unit.h"

/* The start of a file whose next step is in line 4. */
#define WITH_DB "defaults: {run: x}\nsteps:\n  db: {service: true}\n"

TEST(needs_have_kinds)
{
    assert_accepted(WITH_DB
                    "  a: {needs: {db, b, c: each, d: failure, e: always}}\n  b:\n  c:\n  d:\n  e:\n");
    enum need_kind kinds[] = {NEED_READY, NEED_SUCCESS, NEED_EACH, NEED_FAILURE, NEED_ALWAYS};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_int_equal(job.steps[1].needs[i].kind, kinds[i]);
    assert_error(WITH_DB "  a: {needs: {db: success}}",
                 "4:15: the service \"db\" cannot be needed with \"success\"",
                 "use ready: a service ends only after the steps that need it");
    assert_error(STEP_A "needs: {b: ready}\n  b: {run: x}",
                 "4:13: \"b\" is not a service, so it is never ready",
                 "use success, or give that step service: true");
    assert_error(STEP_A "needs: [b: each]\n  b: {run: x}", "4:13: an item of this list cannot be a map",
                 "to give kinds, make the whole of it a map: {a: each, b: success}");
}

TEST(services_are_read_and_checked)
{
    assert_accepted("defaults: {ready-timeout: 1m}\nsteps:\n"
                    "  a: {needs: my-db, run: [x, '${MUSTER_SERVICE_MY_DB_PORT}']}\n"
                    "  my-db: {service: true, run: x, ready: [ping, '${MUSTER_PORT}']}\n");
    assert_true(job.steps[1].service && job.steps[1].ready.argv.count == 2);
    assert_int_equal(job.steps[1].ready_timeout_ms, 60000);
    assert_error(WITH_DB, "3:3: no step needs the service \"db\", so it would never start",
                 "add it to the needs of the steps that use it");
    assert_error(STEP_A "service: true\n    count: 2\n  b: {run: x, needs: a}",
                 "2:3: the service \"a\" cannot have several indices",
                 "give it count: 1, and use \"tasks\" for several processes");
    assert_error(STEP_A "ready: x", "4:5: \"ready\" has no effect in a step that is not a service",
                 "add service: true");
    assert_error(WITH_DB "  DB: {service: true}\n  a: {needs: [db, DB]}",
                 "4:3: the services \"db\" and \"DB\" would be found by the same variables",
                 "rename one of them");
    assert_error(WITH_DB "  a: {needs: db}\n  b: {run: ['${MUSTER_SERVICE_DB_PORT}']}",
                 "5:13: unknown variable ${MUSTER_SERVICE_DB_PORT} in step \"b\"",
                 "add \"db\" to this step's needs");
    assert_error(STEP_A "workdir: ${MUSTER_PORT}", "4:14: unknown variable ${MUSTER_PORT} in step \"a\"",
                 "Muster sets it only for a service, or a step of several tasks");
}

TEST(failure_rules_are_read)
{
    assert_accepted(STEP_A "retries: 2\n    retry-delay: 3s\n    max-failures: 2.5%\n"
                           "    exit-codes: {3: success, 64-78: no-retry}");
    assert_true(job.steps->retries == 2 && job.steps->retry_delay_ms == 3000);
    assert_true(job.steps->max_failures == 25000 && job.steps->max_failures_in_ppm);
    assert_true(idset_contains(&job.steps->success_codes, 3) &&
                idset_count(&job.steps->no_retry_codes) == 15);
    assert_accepted(STEP_A "max-failures: 0");
    assert_true(job.steps->max_failures == 0 && !job.steps->max_failures_in_ppm);
    assert_error(STEP_A "max-failures: 0.1", "4:19: \"max-failures\" cannot be \"0.1\"",
                 "use a count, or a percentage from 0% to 100%, like 2.5%");
    assert_error(STEP_A "exit-codes: {200-256: success}",
                 "4:18: \"200-256\" is not a set of failing exit codes",
                 "use numbers from 1 to 255, like 3 or 64-78");
    assert_error(STEP_A "exit-codes: {3: success, 1-5: no-retry}",
                 "4:30: the exit code 3 is both success and no-retry", "keep it in one of them");
}

TEST(a_batch_keeps_its_counts_as_written)
{
    assert_accepted(
        "defaults: {run: x, bind-to: none}\nsteps: {a: {batch: y, tasks: 4, cores: 2, gpus: 1, memory: 1K}}");
    assert_string_equal(job.steps->programs->script, "y");
    assert_true(job.steps->is_batch && job.steps->programs->tasks == 4 && job.steps->cores == 2);
    assert_true(job.steps->placement.gpus_per_task == 1 && job.steps->memory_bytes == 1024);
    assert_int_equal(job.steps->placement.binding, BIND_DEFAULT);
    assert_error(STEP_A "batch: y", "4:5: \"batch\" and \"run\" (line 3) both give the command",
                 "keep one of them");
    assert_error("steps: {a: {batch: y, map-by: numa}}",
                 "1:23: \"map-by\" has no effect with \"batch\", whose script places its own tasks",
                 "remove it, and give muster exec the placement");
    assert_error("steps: {a: {batch: y, tasks: 40000, cores: 2}}",
                 "1:9: step \"a\" may need more cores on one node than the limit of 65536",
                 "lower \"tasks\" or \"cores\", or give more \"nodes\"");
    assert_accepted("steps: {a: {batch: y, tasks: 40000, cores: 2, nodes: 2}}");
}

static void assert_shape(const char *keys, int tasks, int nodes, int tasks_per_node)
{
    char *text = xasprintf("steps: {a: {run: x, %s}}", keys);
    assert_accepted(text);
    free(text);
    assert_int_equal(job.steps->programs->tasks, tasks);
    assert_int_equal(job.steps->nodes, nodes);
    assert_int_equal(job.steps->tasks_per_node, tasks_per_node);
}

TEST(the_counts_of_a_shape_give_each_other)
{
    assert_shape("tasks: 5", 5, 0, 0);
    assert_shape("nodes: 3", 3, 3, 0);
    assert_shape("tasks-per-node: 4", 4, 1, 4);
    assert_shape("nodes: 3, tasks-per-node: 4", 12, 3, 4);
    assert_shape("nodes: 3, tasks: 7", 7, 3, 0);
    assert_shape("tasks: 10, tasks-per-node: 4", 10, 3, 4);
    assert_shape("tasks: 2, tasks-per-node: 4", 2, 1, 2);
    assert_shape("tasks: 6, nodes: 3, tasks-per-node: 2", 6, 3, 2);
    assert_accepted("defaults: {tasks-per-node: 4}\nsteps: {a: {nodes: 2, run: [x, '${MUSTER_PORT}']}}");
    assert_int_equal(job.steps->programs->tasks, 8);
}

TEST(contradictory_counts_are_refused)
{
    assert_error(STEP_A "tasks: 2\n    nodes: 3",
                 "5:12: there are fewer \"tasks\" (2) than \"nodes\" (3) in step \"a\"",
                 "lower \"nodes\", or use \"tasks-per-node\" for a count on each");
    assert_error("defaults: {nodes: 2, tasks-per-node: 4}\n" STEP_A "tasks: 7",
                 "5:12: \"nodes\" (2) times \"tasks-per-node\" (4) is 8, but \"tasks\" is 7 in step \"a\"",
                 "make them agree, or give only two of the three (\"defaults\" gives some of these)");
    assert_error(STEP_A "nodes: 65536\n    tasks-per-node: 65536",
                 "5:21: 65536 nodes of 65536 tasks pass the limit of 1000000 tasks in step \"a\"",
                 "lower \"nodes\" or \"tasks-per-node\"");
    assert_error(STEP_A "tasks: many\n    nodes: 3", "4:12: \"tasks\" cannot be \"many\"",
                 "use a whole number from 1 to 1000000");
}

TEST(groups_are_read)
{
    assert_accepted("defaults: {run: x}\nsteps: {a: {group: 007}, b: {span-groups: True}}");
    assert_string_equal(job.steps[0].group, "007");
    assert_true(!job.steps[0].spans_groups && job.steps[1].spans_groups && !job.steps[1].group);
    assert_error(STEP_A "group: ''", "4:12: \"\" cannot be a group's name",
                 "use 1 to 200 visible characters, on one line");
    assert_error(STEP_A "span-groups: maybe", "4:18: \"span-groups\" cannot be \"maybe\"",
                 "use true or false");
}

TEST(node_loss_follows_retries_unless_it_is_set)
{
    assert_accepted(
        "defaults: {run: x}\nsteps: {a: {}, b: {retries: 1}, c: {retries: 0}, d: {on-node-loss: retry}}");
    for (size_t i = 0; i < job.step_count; i++)
        assert_int_equal(job.steps[i].retries_node_loss, i % 2);
    assert_accepted("defaults: {on-node-loss: fail}\n" STEP_A "retries: 2");
    assert_false(job.steps->retries_node_loss);
    assert_error(STEP_A "on-node-loss: requeue", "4:19: \"on-node-loss\" cannot be \"requeue\"",
                 "use retry or fail");
}

TEST(a_shell_is_words_or_a_list)
{
    assert_accepted("defaults: {run: x}\nsteps: {a: {shell: sh  -e}, b: {shell: [my shell]}}");
    assert_true(job.steps[0].shell.count == 2 && job.steps[1].shell.count == 1);
    assert_error(STEP_A "shell: sh -c", "4:12: Muster adds \"-c\" and the script to the shell itself",
                 "remove \"-c\"");
}

TEST(memory_follows_its_limit_unless_it_is_given)
{
    assert_accepted("defaults: {run: x, memory-limit: [1K, 2K]}\nsteps: {a: {}, b: {memory: 0}}");
    for (int i = 0; i < 2; i++) {
        const struct step_spec *step = &job.steps[i];
        assert_true(step->memory_limit_bytes == 1024 && step->later_memory_limits.bytes[0] == 2048);
        assert_int_equal(step->memory_bytes, i ? 0 : 1024);
        assert_int_equal(step->later_memory.count, i ? 0 : 1);
    }
    assert_error(STEP_A "memory: []", "4:13: a list for \"memory\" has from 1 to 16 sizes",
                 "give the first attempt's and then the retries', as in [16G, 64G]");
}

TEST(output_files_must_differ)
{
    assert_accepted(STEP_A "count: 2\n    workdir: d${MUSTER_INDEX}\n    stdout: o\n    stderr: o");
    assert_string_equal(job.steps->stdio.files[1], "o");
    assert_accepted(
        "defaults: {run: x, count: 2, stderr: /dev/null, stdout: '${I}', env: {I: '${MUSTER_INDEX}'}}\n"
        "steps: {a: {}, b: {start: 2}}");
    assert_error(STEP_A "count: 2\n    stdout: /${MUSTER_STEP}", "5:13: a/0 and a/1 would both write /a",
                 "put ${MUSTER_INDEX} in the path");
    assert_error(STEP_A "matrix: {m: [1, 2], n: [x, y]}\n    stdout: /${n}",
                 "5:13: a/0 and a/2 would both write /x", "put ${MUSTER_INDEX} in the path");
    assert_error(STEP_A "stdout: /d/o\n  b: {run: x, workdir: /d/, stderr: ./o}",
                 "5:37: a/0 and b/0 would both write /d/o", "put ${MUSTER_STEP} in the path");
    overrides.resuming = true;
    assert_error("defaults: {run: x, stdout: '/${id}'}\nsteps: {a: {each-row: f}, b: {needs: {a: each}}}",
                 "1:28: a/0 and b/0 would both write /<id of a/0>", "put ${MUSTER_STEP} in the path");
}

static bool has_fingerprint(const char *text, const char *fingerprint)
{
    assert_accepted(text);
    return strcmp(job.steps->fingerprint, fingerprint) == 0;
}

TEST(the_fingerprint_follows_only_the_steps_own_definition)
{
    const char *pinned = "99095b62a0bad228";
    const char *plain = "steps: {a: {run: [x], env: {A: 1, B: 2}, matrix: {n: [1], m: [2]}}}";
    assert_true(has_fingerprint(plain, pinned));
    assert_true(
        has_fingerprint("x-r: &r {run: ['x']} # shared\ndefaults: {count: 2, env: {B: 2, A: 0}}\nsteps:\n"
                        "  a:\n    matrix: {n: [1], m: [2]}\n    env: {A: 1}\n    <<: *r\n  b: {run: y}\n",
                        pinned));
    assert_false(
        has_fingerprint("steps: {a: {run: x, env: {A: 1, B: 2}, matrix: {n: [1], m: [2]}}}", pinned));
    assert_false(
        has_fingerprint("steps: {a: {run: [x], env: {A: 2, B: 1}, matrix: {n: [1], m: [2]}}}", pinned));
    assert_false(
        has_fingerprint("steps: {a: {run: [x], env: {A: 1, B: 2}, matrix: {m: [2], n: [1]}}}", pinned));
    overrides.config = scratch_file("config.yaml", "defaults: {retries: 1, env: {C: 3}}");
    strings_add(&overrides.on_failure, "ignore");
    strings_add(&overrides.indices, "a=0");
    assert_true(has_fingerprint(plain, pinned));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(needs_have_kinds),
        WORKFLOW_TEST(services_are_read_and_checked),
        WORKFLOW_TEST(failure_rules_are_read),
        WORKFLOW_TEST(a_batch_keeps_its_counts_as_written),
        WORKFLOW_TEST(the_counts_of_a_shape_give_each_other),
        WORKFLOW_TEST(contradictory_counts_are_refused),
        WORKFLOW_TEST(groups_are_read),
        WORKFLOW_TEST(node_loss_follows_retries_unless_it_is_set),
        WORKFLOW_TEST(a_shell_is_words_or_a_list),
        WORKFLOW_TEST(memory_follows_its_limit_unless_it_is_given),
        WORKFLOW_TEST(output_files_must_differ),
        WORKFLOW_TEST(the_fingerprint_follows_only_the_steps_own_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
