/* An instance's settings: loading, showing and changing them. */
#include "tests/unit/workflow_fixture.h"

#include <unistd.h>

#include "tests/unit/mutate.h"
#include "tests/unit/unit.h"
#include "workflows/config.h"

#define CONFIG_TEST(test) cmocka_unit_test_teardown(test, forget_settings)

static struct settings settings;
static struct buffer shown;

static int forget_settings(void **state)
{
    settings_clear(&settings);
    buffer_clear(&shown);
    return forget_all(state);
}

static int load_path(const char *path)
{
    settings_clear(&settings);
    buffer_clear(&report);
    overrides.settings = &settings;
    return config_load(&settings, path, NULL, &report);
}

static void load(const char *text)
{
    int result = load_path(text ? scratch_file("config.yaml", text) : NULL);
    assert_string_equal(buffer_text(&report), "");
    assert_int_equal(result, 0);
}

static const char *show(const char *key, bool as_json)
{
    buffer_clear(&shown);
    buffer_clear(&report);
    int result = config_get(&settings, key, as_json, &shown, &report);
    assert_int_equal(result, report.length ? -1 : 0);
    return buffer_text(result < 0 ? &report : &shown);
}

static void set(const char *key, const char *value)
{
    buffer_clear(&report);
    int result = config_set(&settings, key, value, &report);
    assert_string_equal(buffer_text(&report), "");
    assert_int_equal(result, 0);
}

static void assert_not_set(const char *key, const char *value, const char *message)
{
    char *before = xstrdup(show(NULL, true));
    assert_int_equal(config_set(&settings, key, value, &report), -1);
    assert_contains(buffer_text(&report), message);
    assert_string_equal(show(NULL, true), before);
    free(before);
}

static void assert_bad_file(const char *text, const char *problem, const char *fix)
{
    assert_int_equal(load_path(scratch_file("config.yaml", text)), -1);
    assert_contains(report.data, problem);
    assert_contains(report.data, fix);
    assert_int_equal(settings.layers.count, 0);
}

TEST(without_files_the_values_are_built_in)
{
    load(NULL);
    assert_true(settings.layers.count == 0 && settings.auth == AUTH_ANY && !settings.munge_socket);
    assert_true(settings.timing.node_timeout_ms == 30000 && settings.timing.fan_out == 32);
    assert_string_equal(show("controller-timeout", false), "10m\n");
    assert_string_equal(show("defaults.on-failure", true), "\"kill-index\"\n");
    assert_string_equal(show("licenses", false), "{}\n");
    assert_string_equal(show("munge-socket", false), "");
    assert_string_equal(show("defaults.memory", true), "null\n");
}

TEST(every_key_arrives)
{
    load("auth: munge\nmunge-socket: /run/m\nnode-timeout: 500ms\ncontroller-timeout: 1h\nfan-out: 1\n"
         "licenses: {matlab: 4}\nx-anchor: 1\n");
    assert_true(settings.auth == AUTH_MUNGE && settings.timing.fan_out == 1);
    assert_true(settings.timing.node_timeout_ms == 500 && settings.timing.controller_timeout_ms == 3600000);
    assert_string_equal(settings.munge_socket, "/run/m");
    assert_true(settings.pool_count == 1 && settings.pools->count == 4);
    assert_null(strstr(show(NULL, false), "x-anchor"));
}

TEST(accounting_merges_by_key)
{
    load("accounting: {interval: 10ms}");
    assert_true(settings.timing.gatherer == GATHERER_AUTO && settings.timing.sample_interval_ms == 10);
    assert_string_equal(show("accounting.gatherer", false), "auto\n");
    set("accounting.gatherer", "proc");
    assert_true(settings.timing.gatherer == GATHERER_PROC && settings.timing.sample_interval_ms == 10);
    set("accounting", "{interval: 2s}");
    assert_true(settings.timing.gatherer == GATHERER_PROC && settings.timing.sample_interval_ms == 2000);
    assert_string_equal(show("accounting", false), "gatherer: proc\ninterval: 2s\n");
}

TEST(bad_files_are_refused_with_positions)
{
    assert_bad_file("auth: none", ":1:7: \"auth\" cannot be \"none\"", "use any, munge or key");
    assert_bad_file("munge-socket: m.sock", ":1:15: ", "absolute path");
    assert_bad_file("node-timeout: 499ms", ":1:15: ", "use 500ms or more");
    assert_bad_file("controller-timeout: 0", ":1:21: ", "or more");
    assert_bad_file("fan-out: 0", ":1:10: ", "from 1 to");
    assert_bad_file("fanout: 2", ":1:1: unknown key", "did you mean \"fan-out\"?");
    assert_bad_file("accounting: {gatherer: ps}", ":1:24: ", "use auto, rusage, proc or cgroup");
    assert_bad_file("accounting: {interval: 9ms}", ":1:24: ", "use 10ms or more");
    assert_bad_file("accounting: {frequency: 1s}", ":1:14: unknown key", "did you mean \"interval\"?");
    assert_bad_file("\ndefaults: {timeout: 90}", ":2:21: ", "90s");
    assert_bad_file("defaults: {tasks: 1, nodes: 2}", ":1:29: ", "fewer");
}

TEST(files_saved_on_windows_keep_their_values_and_lines)
{
    const char text[] = "fan-out: 2\r\ndefaults:\r\n  on-failure: ignore\r\n";
    for (int wide = 0; wide < 2; wide++) {
        const char *path = scratch_file("config.yaml", wide ? "\xff\xfe" : "\xef\xbb\xbf");
        FILE *file = fopen(path, "a");
        assert_non_null(file);
        for (const char *next = text; *next; next++)
            assert_int_equal(fwrite((char[]){*next, 0}, 1, 1 + wide, file), 1 + wide);
        assert_int_equal(fclose(file), 0);
        assert_int_equal(load_path(path), 0);
        assert_string_equal(show("fan-out", false), "2\n");
        assert_accepted(STEP_A);
        assert_contains(job.steps->on_failure_origin, "/config.yaml:3");
    }
}

TEST(a_workflow_is_read_with_an_instances_settings_in_place_of_files)
{
    load("licenses: {a: 1}\ndefaults:\n  on-failure: kill-job\n  env: {A: file, B: file}");
    assert_int_equal(unlink(settings.layers.items[0]), 0);
    overrides.config = "/no/such.yaml";
    set("licenses.a", "3");
    set("defaults.env.B", "007");
    assert_accepted(STEP_A "licenses: {a: 3}");
    assert_contains(job.steps->on_failure_origin, "/config.yaml:3");
    assert_string_equal(env_get(&job.steps->programs->env, "A"), "file");
    assert_string_equal(env_get(&job.steps->programs->env, "B"), "007");

    set("defaults.on-failure", "ignore");
    assert_accepted(STEP_A);
    assert_int_equal(job.steps->on_failure, ACTION_IGNORE);
    assert_string_equal(job.steps->on_failure_origin, "muster config set");
    assert_accepted(STEP_A "on-failure: kill-step");
    assert_string_equal(job.steps->on_failure_origin, "w.yaml:4");

    strings_add(&settings.layers, "a name with no text");
    assert_refused(STEP_A);
    assert_contains(report.data, "damaged");
}

TEST(changes_merge_as_layers_do)
{
    load("auth: key\nlicenses: {a: 1}\ndefaults: {count: 2, env: {A: 1}}");
    set("licenses.ansys.v2", "007");
    set("licenses", "{b: 2}");
    set("node-timeout", "2s");
    set("defaults.matrix", "{z: [1], a: [2]}");
    assert_string_equal(show("defaults.matrix", true), "{\"z\": [\"1\"], \"a\": [\"2\"]}\n");
    set("defaults", "{indices: 5, env: {B: ''}}");
    assert_string_equal(show("licenses", false), "a: 1\nansys.v2: 007\nb: 2\n");
    assert_string_equal(show("licenses.ansys.v2", true), "\"007\"\n");
    assert_string_equal(show("defaults.env", false), "A: 1\nB: \"\"\n");
    assert_string_equal(show("defaults.count", false), "");
    assert_string_equal(show("defaults.matrix", false), "");
    assert_true(settings.pool_count == 3 && settings.pools[1].count == 7);
    assert_true(settings.auth == AUTH_KEY && settings.timing.node_timeout_ms == 2000);
    assert_accepted(STEP_A);
    assert_indices(0, "5");
}

TEST(defaults_may_name_what_only_a_workflow_has)
{
    load("defaults: {needs: [prepare], each-line: '${list}', workdir: '${out}', service: true}");
    assert_string_equal(show("defaults.needs", false), "- prepare\n");
    assert_not_set("defaults.needs", "{prepare: done}", "done");
}

TEST(unknown_keys_get_suggestions)
{
    load("licenses: {matlab: 4}");
    assert_string_equal(show("node-timout", false),
                        "muster: unknown key \"node-timout\": did you mean \"node-timeout\"?\n");
    assert_contains(show("on-failure", false), "did you mean \"defaults.on-failure\"?");
    assert_contains(show("defaults.retrys", false), "did you mean \"retries\"?");
    assert_contains(show("licenses.matlb", false), "did you mean \"licenses.matlab\"?");
    assert_contains(show("defaults.env.A", false), "muster config get defaults.env shows");
    assert_contains(show("fan-out.x", false), "did you mean \"fan-out\"?");
}

TEST(a_bad_change_changes_nothing)
{
    load("licenses: {matlab: 4}");
    set("fan-out", "4");
    assert_not_set("defaults.timeout", "90", "muster config set: the time \"90\" has no unit: ");
    assert_not_set("auth", "key", "fixed when the instance starts");
    assert_not_set("munge-socket", "/m", "fixed when the instance starts");
    assert_not_set("accounting.gather", "proc", "did you mean \"gatherer\"?");
    assert_not_set("x-a", "1", "unknown key");
    assert_not_set("licenses.", "1", "unknown key");
    assert_not_set("licenses.\xed\xa0\x80", "1", "unknown key");
    assert_not_set("licenses.matlab", "many", "whole number");
    assert_not_set("licenses", "4", "cannot be text");
    assert_not_set("fan-out", "", "has no value");
    assert_not_set("fan-out", "[", "not valid YAML");
    assert_not_set("fan-out", "2\nauth: key", "not valid YAML");
    assert_not_set("defaults", "{run: a, batch: b}", "both give the command");
    assert_not_set("defaults.licenses", "{matlab: 5}", "has only 4");
    assert_not_set("defaults.licenses.matlab", "1", "did you mean \"defaults.licenses\"?");
}

TEST(changes_take_bounded_room)
{
    load(NULL);
    for (int i = 0; i < 100; i++)
        set("fan-out", i % 2 ? "2" : "3");
    assert_int_equal(settings.layers.count, 2);
    assert_string_equal(settings.layers.items[1], "fan-out: 2\n");

    char *large = xasprintf("%0100000d", 0);
    set("defaults.env.A", large);
    set("defaults.env.B", large);
    assert_not_set("defaults.env.C", large, "would pass the limit");
    free(large);
}

TEST(a_burst_has_defaults)
{
    load("bursts: {a: {provider: slurm}, b: {provider: flux, auto: true}, c: {provider: flux, auto: true, "
         "idle: 0}}");
    const struct burst_settings *burst = settings_find_burst(&settings, "a");
    assert_true(burst->provider == BURST_SLURM && burst->nodes == 1 && burst->offset == -1);
    assert_true(burst->max_nodes == 0 && !burst->is_auto && burst->idle_ms == 0);
    assert_int_equal(settings_find_burst(&settings, "b")->idle_ms, 300000);
    assert_int_equal(settings_find_burst(&settings, "c")->idle_ms, 0);
    assert_null(settings_find_burst(&settings, "d"));
}

static void assert_words(const struct strings *words, const char *expected)
{
    char *text = strings_join(words, "|");
    assert_string_equal(text, expected);
    free(text);
}

TEST(every_key_of_a_burst_arrives_and_is_copied)
{
    load(
        "bursts:\n"
        "  k: {provider: kubernetes, nodes: 2, offset: 10, max-nodes: 4, auto: true, idle: 1s, program: /m,\n"
        "      args: [--context, a b], join-args: [-x], image: i, namespace: n, service-account: s,\n"
        "      resources: {cpu: 4}, node-selector: {a/b: c=d}, volumes: {data: /d}}\n"
        "  s: {provider: ssh, hosts: ['me@n[1-2]', big], remote-shell: ssh -p 22}\n"
        "  c: {provider: command, start: [a, ''], stop: [b], check: [c]}\n");
    struct burst_settings copies[3];
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        burst_settings_copy(&copies[i], &settings.bursts[i]);
    const struct burst_settings *k = &copies[0];
    assert_true(k->nodes == 2 && k->offset == 10 && k->max_nodes == 4 && k->is_auto && k->idle_ms == 1000);
    assert_words(
        &(struct strings){
            (char *[]){k->name, k->program, k->pod.image, k->pod.namespace, k->pod.service_account}, 5},
        "k|/m|i|n|s");
    assert_words(&k->args, "--context|a b");
    assert_words(&k->join_args, "-x");
    assert_words(&k->pod.resources, "cpu=4");
    assert_words(&k->pod.node_selector, "a/b=c=d");
    assert_words(&k->pod.volumes, "data=/d");
    assert_words(&copies[1].hosts, "me@n1|me@n2|big");
    assert_words(&copies[1].remote_shell, "ssh|-p|22");
    assert_words(&copies[2].start, "a|");
    assert_words(&copies[2].stop, "b");
    assert_words(&copies[2].check, "c");
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        burst_settings_clear(&copies[i]);
}

TEST(bad_bursts_are_refused)
{
    static const char *const cases[][3] = {
        {"home: {provider: slurm}", ":1:10: \"home\" is the group", "another name"},
        {"a.b: {provider: slurm}", "cannot be a burst's name", "letters, digits"},
        {"a: slurm", "\"a\"", "{provider: slurm"},
        {"a: {nodes: 2}", "has no \"provider\"", "slurm, flux"},
        {"a: {provider: pbs}", "cannot be \"pbs\"", "or command"},
        {"a: {provider: slurm, image: x}", ":1:31: provider slurm has no key \"image\"", "program, args"},
        {"a: {provider: slurm, maxnodes: 2}", "unknown key", "did you mean \"max-nodes\""},
        {"a: {provider: slurm, timeout: 2}", "unknown key", "the keys here are"},
        {"a: {provider: slurm, nodes: 0}", "cannot be \"0\"", "from 1"},
        {"a: {provider: slurm, nodes: 4, max-nodes: 2}", "cannot be \"2\"", "from 4"},
        {"a: {provider: slurm, args: -p gpu}", "\"args\"", "[--partition=gpu]"},
        {"a: {provider: kubernetes}", "has no \"image\"", "add it"},
        {"a: {provider: kubernetes, image: i, volumes: {a=b: /c}}", "cannot be a name", "{data: /data}"},
        {"a: {provider: ssh, hosts: []}", "is empty", "n[1-4]"},
        {"a: {provider: ssh, hosts: -x}", "\"-x\"", "not a host's name"},
        {"a: {provider: ssh, hosts: -x@n}", "\"-x@n\"", "USER@HOST"},
        {"a: {provider: ssh, hosts: n, nodes: 2}", "\"hosts\" has 1", "a host for each"},
        {"a: {provider: command, start: [a]}", "has no \"stop\"", "add it"},
        {"a: {provider: command, start: [''], stop: [a]}", "is empty", "write it like"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf("bursts: {%s}", cases[i][0]);
        assert_bad_file(text, cases[i][1], cases[i][2]);
        free(text);
    }
}

TEST(a_burst_changes_by_key_or_as_a_whole)
{
    load("bursts: {cloud: {provider: slurm, args: [-x]}, other: {provider: flux}}");
    set("bursts.cloud.max-nodes", "40");
    set("bursts.cloud", "{nodes: 2}");
    assert_string_equal(show("bursts.cloud", false),
                        "provider: slurm\nargs:\n- -x\nmax-nodes: 40\nnodes: 2\n");
    assert_true(settings.bursts->max_nodes == 40 && settings.bursts->nodes == 2 &&
                settings.bursts->args.count == 1);
    assert_not_set("bursts.cloud.provider", "flux", "set the whole of bursts.cloud");
    assert_not_set("bursts.cloud.hosts", "n1", "provider slurm has no key");
    assert_not_set("bursts.new.nodes", "1", "has no \"provider\"");
    assert_not_set("bursts.cloud.args.x", "1", "did you mean \"bursts.cloud.args\"");
    set("bursts.cloud", "{provider: ssh, hosts: n1}");
    set("bursts.cloud.auto", "true");
    assert_string_equal(show("bursts.cloud", false), "provider: ssh\nhosts: n1\nauto: true\n");
    assert_true(settings.burst_count == 2 && settings.bursts->max_nodes == 0 && settings.bursts->is_auto);
    assert_string_equal(show("bursts.other.provider", false), "flux\n");
    assert_string_equal(show("bursts.other.idle", false), "");
    assert_contains(show("bursts.clod", false), "did you mean \"bursts.cloud\"");
    assert_contains(show("bursts.clod.nodes", false), "did you mean \"bursts.cloud\"");
}

TEST(a_damaged_burst_is_refused_or_reads_back)
{
    static const char *const seeds[] = {
        "{provider: ssh, hosts: ['me@n[1-3]', b], nodes: 2, remote-shell: a b}",
        "{provider: kubernetes, image: i, volumes: {a: /b}, args: [c, d]}",
        "{provider: command, start: [a], stop: [b], auto: true, idle: 1s}"};
    uint64_t seed = 7;
    int accepted = 0;
    for (int round = 0; round < 600; round++) {
        char *text = xstrdup(seeds[round % 3]);
        text[random_below(&seed, (int64_t)strlen(text))] = "{}[],: '-@0a"[random_below(&seed, 12)];
        load(NULL);
        if (config_set(&settings, "bursts.b", text, &report) == 0) {
            accepted++;
            char *before = xstrdup(show(NULL, true));
            load(show(NULL, false));
            assert_string_equal(show(NULL, true), before);
            free(before);
        } else {
            assert_true(report.length > 0 && settings.burst_count == 0);
        }
        free(text);
    }
    assert_true(accepted > 20);
}

TEST(whatever_is_accepted_is_shown_so_that_it_reads_back)
{
    static const char *const pieces[] = {"'",   "\"", ": ", ", ", "\\n", "\\x7f",
                                         "\\N", "<<", " #", "\n", "{",   "]"};
    int accepted = 0;
    for (int round = 0; round < 400; round++) {
        struct buffer value = {0};
        buffer_append_text(&value, "{env: {A: \"007 x\\ty\", B: &b 'no: é', C: *b}, needs: {a, b: each}, "
                                   "run: [\"- a\", \"<<\", ''], matrix: {z: [\" 1 \"], y: [~]}}");
        mutate(&value, pieces, COUNT_OF(pieces));
        load(NULL);
        if (config_set(&settings, "defaults", buffer_text(&value), &report) == 0) {
            accepted++;
            char *before = xstrdup(show(NULL, true));
            load(show(NULL, false));
            assert_string_equal(show(NULL, true), before);
            free(before);
        } else {
            assert_true(report.length > 0 && settings.layers.count == 0);
        }
        buffer_clear(&value);
    }
    assert_true(accepted > 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(without_files_the_values_are_built_in),
        CONFIG_TEST(every_key_arrives),
        CONFIG_TEST(accounting_merges_by_key),
        CONFIG_TEST(bad_files_are_refused_with_positions),
        CONFIG_TEST(files_saved_on_windows_keep_their_values_and_lines),
        CONFIG_TEST(a_workflow_is_read_with_an_instances_settings_in_place_of_files),
        CONFIG_TEST(changes_merge_as_layers_do),
        CONFIG_TEST(defaults_may_name_what_only_a_workflow_has),
        CONFIG_TEST(unknown_keys_get_suggestions),
        CONFIG_TEST(a_bad_change_changes_nothing),
        CONFIG_TEST(changes_take_bounded_room),
        CONFIG_TEST(a_burst_has_defaults),
        CONFIG_TEST(every_key_of_a_burst_arrives_and_is_copied),
        CONFIG_TEST(bad_bursts_are_refused),
        CONFIG_TEST(a_burst_changes_by_key_or_as_a_whole),
        CONFIG_TEST(a_damaged_burst_is_refused_or_reads_back),
        CONFIG_TEST(whatever_is_accepted_is_shown_so_that_it_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
