/* What the tests of workflow files share: one job, read from text as the file "w.yaml". */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/base/system.h"
#include "workflows/workflow.h"

#define WORKFLOW_TEST(test) cmocka_unit_test_teardown(test, forget_all)

/* The start of a file whose step "a" goes on in line 4, column 5. */
#define STEP_A "steps:\n  a:\n    run: x\n    "

static struct job_spec job;
static struct buffer report;
static struct workflow_overrides overrides;

static char scratch[32];
static struct strings scratch_paths;

/* Writes a file that lasts until the test ends, and returns its path. */
static inline const char *scratch_file(const char *name, const char *text)
{
    if (!*scratch) {
        snprintf(scratch, sizeof scratch, "/tmp/muster-test-XXXXXX");
        assert_non_null(mkdtemp(scratch));
    }
    char *path = path_join(scratch, name);
    strings_adopt(&scratch_paths, path);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}

static inline int forget_all(void **state)
{
    (void)state;
    job_spec_clear(&job);
    buffer_clear(&report);
    strings_clear(&overrides.params);
    strings_clear(&overrides.indices);
    strings_clear(&overrides.on_failure);
    overrides = (struct workflow_overrides){0};
    if (*scratch)
        remove_tree(scratch);
    *scratch = '\0';
    strings_clear(&scratch_paths);
    return 0;
}

static inline void assert_indices(size_t step, const char *expected)
{
    char *text = idset_brief(&job.steps[step].indices, SIZE_MAX);
    assert_string_equal(text, expected);
    free(text);
}

static inline int parse_bytes(const char *bytes, size_t length)
{
    static char *const env[] = {"HOME=/home/ada", "PATH=/bin", NULL};
    struct buffer text = {0};
    buffer_append(&text, bytes, length);
    job_spec_clear(&job);
    buffer_clear(&report);
    int result = workflow_parse("w.yaml", &text, &overrides, env, &job, &report);
    buffer_clear(&text);
    return result;
}

static inline void assert_accepted(const char *text)
{
    int result = parse_bytes(text, strlen(text));
    assert_string_equal(buffer_text(&report), "");
    assert_int_equal(result, 0);
}

static inline void assert_refused(const char *text)
{
    assert_int_equal(parse_bytes(text, strlen(text)), -1);
    assert_null(job.steps);
    assert_null(job.name);
}

/* The file has just one error: `problem` follows its name, and `fix` the caret. */
static inline void assert_error(const char *text, const char *problem, const char *fix)
{
    assert_refused(text);
    struct strings lines = {0};
    strings_split(&lines, buffer_text(&report), "\n");
    if (lines.count != 3)
        fail_msg("wanted only %s, but got\n%s", problem, buffer_text(&report));
    assert_string_equal(lines.items[0] + strlen("w.yaml:"), problem);
    assert_string_equal(strchr(lines.items[2], '^') + 2, fix);
    strings_clear(&lines);
}
