/* Parts: a workflow, the file of every list, and overrides, one on each line after "s", "i" or "f". */
#include "workflows/workflow.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

FORM(job_spec, job_spec_clear)

static void require_sound_graph(const struct job_spec *job)
{
    REQUIRE(job->step_count > 0);
    int *order = job_spec_order(job);
    bool *is_done = xcalloc(job->step_count, sizeof *is_done);
    for (size_t i = 0; i < job->step_count; i++) {
        const struct step_spec *step = &job->steps[order[i]];
        REQUIRE(!is_done[order[i]]);
        for (size_t need = 0; need < step->need_count; need++)
            REQUIRE(is_done[step->needs[need].step]);
        REQUIRE(step_spec_tasks(step) > 0 && step_spec_tasks(step) <= MOST_TASKS);
        REQUIRE(!idset_is_empty(&step->indices) || step->list.file || step->indices_from != NO_STEP);
        is_done[order[i]] = true;
    }
    free(is_done);
    free(order);
}

/* A report goes to a terminal, which must not take the file's bytes for commands. */
static void require_printable(const struct buffer *report)
{
    for (size_t i = 0; i < report->length; i++)
        REQUIRE((unsigned char)report->data[i] >= ' ' || report->data[i] == '\n' || report->data[i] == '\t');
}

static bool run(const struct buffer *input)
{
    struct parts parts = parts_split(input);
    struct settings none = {0};
    struct workflow_overrides overrides = {.settings = &none};
    struct strings lines = {0};
    strings_split(&lines, parts.of[2].data, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        strings_add(*line == 's'   ? &overrides.params
                    : *line == 'i' ? &overrides.indices
                                   : &overrides.on_failure,
                    line + 1);
    }
    struct job_spec job = {0};
    struct buffer report = {0};
    files_hold(&parts.of[1]);
    bool is_sound = workflow_parse("flow.yaml", &parts.of[0], &overrides, (char *[]){"PATH=/bin", NULL}, &job,
                                   &report) == 0;
    files_hold(NULL);
    REQUIRE(is_sound == (report.length == 0));
    require_printable(&report);
    if (is_sound) {
        require_sound_graph(&job);
        require_round_trip(&job_spec_form, &job);
    }
    job_spec_clear(&job);
    buffer_clear(&report);
    strings_clear(&lines);
    strings_clear(&overrides.params);
    strings_clear(&overrides.indices);
    strings_clear(&overrides.on_failure);
    parts_clear(&parts);
    return is_sound;
}

static void sow(void)
{
    seed_examples("{campaign,ensemble,failure-ignore,quickstart,sweep}.yaml", "");
    seed_examples("samples.yaml", NEXT_PART "sample,reads\na,1\n");
    seed_text(
        ACCEPTED,
        "params: {p: 1}\ndefaults: &d {timeout: 1h30m, grace: 2s, retries: 2, retry-delay: 1s}\nsteps:\n"
        "  db: {service: true, run: [db, '${p}'], ready: x, ready-timeout: 1m, group: g}\n"
        "  a: {<<: *d, needs: [db], indices: [1, 4-20:4], run: x, stdout: 'o${MUSTER_INDEX}', env: {A: "
        "'${PATH}'}, exit-codes: {3: success, 64-78: no-retry}, max-failures: 10%, memory: [1G, 2G]}\n"
        "  b: {needs: {a: each}, batch: x, nodes: 2, tasks-per-node: 2, gpus: 1, workdir: w}" NEXT_PART
            NEXT_PART "sp=2\nia=4-8:4\nfa=kill-step");
    seed_text(ACCEPTED,
              "steps:\n  a: {matrix: {x: [1, 2], y: [a]}, start: 3, run: x, max-running: 1}\n"
              "  b: {each-row: [{c: 1}, {c: 2}], run: x, tasks: 2, map-by: numa, bind-to: core}\n"
              "  c: {each-line: f, run: x, shell: sh, on-node-loss: fail, memory-limit: 1G}\n"
              "  d: {count: 9, run: x, cores: 2, span-groups: true, needs: {c: always}}" NEXT_PART "one\n");
    seed_text(REFUSED, "steps:\n  a: {retrys: 2, needs: a, licenses: {m: 1}, timeout: 10:30}\n\tb: [");
}

const struct target workflow_target = {"workflow", run, sow};
