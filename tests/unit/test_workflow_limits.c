/* Workflow files that are huge, or damaged at random. */
#include "tests/unit/workflow_fixture.h"

#include "tests/unit/mutate.h"
#include "workflows/bounds.h"
#include "workflows/diagnostics.h"

#define LONG_CHAIN 100000
#define MUTANTS 5000

static void assert_refused_with(struct buffer *text, const char *words)
{
    assert_refused(buffer_text(text));
    if (!strstr(buffer_text(&report), words))
        fail_msg("wanted %s, but got\n%s", words, buffer_text(&report));
    buffer_clear(text);
}

static void repeat(struct buffer *text, const char *piece, int times)
{
    while (times-- > 0)
        buffer_append_text(text, piece);
}

static void a_long_chain_is_read_and_a_long_cycle_named(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "defaults: {run: x}\nsteps:\n");
    for (int i = 1; i < LONG_CHAIN; i++)
        buffer_printf(&text, "  s%d: {needs: s%d}\n", i, i + 1);
    buffer_printf(&text, "  s%d:\n", LONG_CHAIN);
    assert_accepted(text.data);
    assert_int_equal(job.step_count, LONG_CHAIN);
    assert_int_equal(job.steps[LONG_CHAIN - 2].needs[0].step, LONG_CHAIN - 1);

    buffer_append_text(&text, "    needs: s1\n");
    assert_refused_with(&text, "s11 -> s12 -> (99987 more) -> s100000\n");
}

static void only_the_earliest_errors_are_shown(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "steps:\n  a: {run: x, needs: a}\n");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "  s%d: {run: x, needs: t%d}\n", i, i);
    assert_refused_with(&text, "muster: there are more errors; these are the first 50\n");
    assert_true(starts_with(report.data, "w.yaml:2:22: needs form a cycle"));
    assert_non_null(strstr(report.data, "w.yaml:51:"));
    assert_null(strstr(report.data, "w.yaml:52:"));
}

static void an_endless_file_is_refused(void **state)
{
    (void)state;
    assert_int_equal(workflow_load("/dev/zero", &overrides, NULL, &job, &report), -1);
    assert_string_equal(buffer_text(&report), "muster: /dev/zero is larger than the limit of 32M\n");
}

static void nesting_and_values_are_limited(void **state)
{
    (void)state;
    struct buffer text = {0};
    repeat(&text, "[", 1000000);
    assert_refused_with(&text, "1:65: lists and maps are nested deeper than the limit of 64");
    repeat(&text, "-\n", MOST_NODES);
    assert_refused_with(&text, "the file has more than the limit of 2000000 keys and values");
}

static void aliases_and_defaults_are_limited(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "x-0: &a0 [x]\n");
    for (int i = 0; i < 70; i++)
        buffer_printf(&text, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    assert_refused_with(&text, "the file is over the limit of 256M");

    buffer_printf(&text, "defaults: {run: %01000000d}\nsteps:\n", 0);
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "  s%d:\n", i);
    assert_refused_with(&text, "the file is over the limit of 256M");
}

static void variables_and_strides_are_limited(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, STEP_A "env:\n      V0: x\n");
    for (int i = 0; i < 70; i++)
        buffer_printf(&text, "      V%d: ${V%d}${V%d}\n", i + 1, i, i);
    assert_refused_with(&text, "the value of V18 is over Linux's limit of 128K");

    buffer_append_text(&text, "defaults: {run: x, indices: '0-400000:4,2-400000:4'}\nsteps:\n");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "  s%d:\n", i);
    assert_refused_with(&text, "overlapping strides make more than the limit of 2000000 ranges");
}

static void lists_and_inheritance_are_limited(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, STEP_A "matrix:\n");
    for (int i = 0; i < 70; i++)
        buffer_printf(&text, "      v%d: [a, b]\n", i);
    assert_refused_with(&text, "the matrix has more than the limit of 10^12 combinations");

    buffer_printf(&text, "params: {p: %01000000d}\n" STEP_A "each-line: ", 0);
    repeat(&text, "${p}", 100000);
    assert_refused_with(&text, "the path of the list is over Linux's limit");

    buffer_append_text(&text, "defaults: {run: x}\nsteps:\n  s0:\n");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "  s%d: {needs: {s%d: each}, matrix: {a: [1]}}\n", i + 1, i);
    assert_refused_with(&text, "step \"s65\" takes variables from more than the limit of 64 lists");

    buffer_append_text(&text, "defaults: {run: x}\nsteps:\n  s0: {indices: '0-400000:4,2-400000:4'}\n");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "  s%d: {needs: {s%d: each}}\n", i + 1, i);
    assert_refused_with(&text, "needs of kind each pass on more than the limit of 2000000 ranges");
}

static void assert_sound_step(const struct step_spec *step)
{
    bool awaits_file = step->list.file || step->indices_from != NO_STEP;
    assert_true(idset_is_empty(&step->indices) == awaits_file);
    assert_int_equal(strlen(step->fingerprint), 16);
    assert_true(!step->service || idset_count(&step->indices) == 1);
    for (size_t n = 0; n < step->need_count; n++) {
        assert_true(step->needs[n].kind < NEED_COUNT);
        assert_true((step->needs[n].kind == NEED_READY) == job.steps[step->needs[n].step].service);
    }
    for (size_t n = 0; n < step->list_step_count; n++) {
        const struct list_spec *list = &job.steps[step->list_steps[n]].list;
        assert_true(list->file || items_count(&list->items) > 0);
    }
}

static void assert_sound_job(void)
{
    assert_int_equal(report.length, 0);
    assert_true(job.name && job.folder && job.step_count > 0);
    for (size_t i = 0; i < job.step_count; i++) {
        const struct step_spec *step = &job.steps[i];
        assert_int_equal(step->program_count, 1);
        assert_true((step->programs->script != NULL) != (step->programs->argv.count > 0));
        assert_true(step->programs->tasks > 0 && step->cores > 0);
        assert_sound_step(step);
        for (size_t n = 0; n < step->need_count; n++)
            assert_true((size_t)step->needs[n].step < job.step_count && (size_t)step->needs[n].step != i);
    }
}

static void assert_sound_report(void)
{
    struct strings lines = {0};
    strings_split(&lines, buffer_text(&report), "\n");
    assert_true(lines.count > 0 && lines.count % 3 == 0);
    for (size_t i = 0; i < lines.count; i++) {
        assert_true(is_printable(lines.items[i]));
        assert_true(i % 3 != 0 || starts_with(lines.items[i], "w.yaml:"));
        assert_true(i % 3 != 2 || strstr(lines.items[i], "^ "));
    }
    strings_clear(&lines);
}

static void try_mutants(const char *good)
{
    static const char *const pieces[] = {": ",     "\n",   "  ", "- ", "[",    "]",     "{",  "}", "*base",
                                         "&base ", "<<: ", "'",  "\"", "${A}", "---\n", "? ", ","};
    assert_accepted(good);
    int accepted = 0;
    for (int i = 0; i < MUTANTS; i++) {
        struct buffer text = {0};
        buffer_append_text(&text, good);
        for (size_t changes = 1 + mutation_below(3); changes > 0; changes--)
            mutate(&text, pieces, COUNT_OF(pieces));
        if (parse_bytes(text.data, text.length) == 0) {
            accepted++;
            assert_sound_job();
        } else {
            assert_sound_report();
        }
        buffer_clear(&text);
    }
    assert_in_range(accepted, MUTANTS / 100, MUTANTS / 2);
}

static void a_damaged_file_gives_a_job_or_placed_errors(void **state)
{
    (void)state;
    const char *good =
        "x-base: &base {tasks: 2, grace: 1s}\n"
        "params: {mesh: 128}\n"
        "defaults:\n  timeout: 2h\n  env: {A: '${B}', B: '${mesh}'}\n"
        "steps:\n"
        "  a:\n    run: |\n      echo a\n    count: 3\n    start: 1\n"
        "  b:\n    <<: *base\n    run: [x, \"${A}\"]\n    needs: [a]\n    indices: [1, 4-8:2]\n"
        "  c: {run: y, needs: {b: success}, workdir: out, on-failure: ignore}\n";
    try_mutants(good);
    try_mutants(
        "steps:\n"
        "  db: {service: true, run: x, ready: [y, '${MUSTER_PORT}'], ready-timeout: 1m}\n"
        "  a:\n    matrix: {m: [1, 2], n: [x]}\n    start: 4\n    needs: db\n    batch: x\n    tasks: 2\n"
        "    memory: 1G\n    stdout: o/${m}\n"
        "  b: {needs: {a: each}, run: [x, '${n}'], retries: 1, max-failures: 5%, shell: sh -e}\n"
        "  c: {needs: {b: always}, each-row: r.csv, run: x, exit-codes: {3-9:2: success}}\n"
        "  d: {needs: {c: each}, run: x, env: {A: '${col}'}, stderr: 'e/${A}'}\n"
        "  e: {run: x, each-row: [{p: 1, q: 2}, {p: 3, q: 4}]}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(a_long_chain_is_read_and_a_long_cycle_named),
        WORKFLOW_TEST(only_the_earliest_errors_are_shown),
        WORKFLOW_TEST(an_endless_file_is_refused),
        WORKFLOW_TEST(nesting_and_values_are_limited),
        WORKFLOW_TEST(aliases_and_defaults_are_limited),
        WORKFLOW_TEST(variables_and_strides_are_limited),
        WORKFLOW_TEST(lists_and_inheritance_are_limited),
        WORKFLOW_TEST(a_damaged_file_gives_a_job_or_placed_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
