/* YAML as editors save it and as people mistype it. */
#include "tests/unit/workflow_fixture.h"

#define QUOTE_IT "put the whole value in 'single quotes'"
#define RUN "steps:\n  a:\n    run: "

static int parse_utf16(const char *latin1, bool big_endian)
{
    struct buffer bytes = {0};
    buffer_append_text(&bytes, big_endian ? "\xfe\xff" : "\xff\xfe");
    for (; *latin1; latin1++) {
        char unit[2] = {0};
        unit[big_endian] = *latin1;
        buffer_append(&bytes, unit, sizeof unit);
    }
    int result = parse_bytes(bytes.data, bytes.length);
    buffer_clear(&bytes);
    return result;
}

static void every_saved_form_reads_alike(void **state)
{
    (void)state;
    const char *forms[] = {
        "steps:\n  a:\n    run: |-\n      x\n      y",
        "steps:\r\n  a:\r\n    run: |-\r\n      x\r\n      y\r\n",
        "\xef\xbb\xbfsteps:\r  a:\r    run: |-\r      x\r      y\r",
        "---\n{\"steps\": {\"a\": {\"run\": \"x\\ny\"}}}\n---\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_accepted(forms[i]);
        assert_string_equal(job.steps[0].programs->script, "x\ny");
    }
    assert_int_equal(parse_utf16(forms[1], false), 0);
    assert_string_equal(job.steps[0].programs->script, "x\ny");
}

static void every_saved_form_is_quoted_alike(void **state)
{
    (void)state;
    const char *expected = "w.yaml:2:22: the time \"1\" has no unit\n"
                           "    2 |   a: {run: \xc3\xa9, grace: 1}\n"
                           "      |                      ^ write 1s, 1m or 1h\n";
    assert_refused("\xef\xbb\xbfsteps:\r\n  a: {run: \xc3\xa9, grace: 1}\r\n");
    assert_string_equal(buffer_text(&report), expected);
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        assert_int_equal(parse_utf16("steps:\r\n  a: {run: \xe9, grace: 1}", big_endian), -1);
        assert_string_equal(buffer_text(&report), expected);
    }
}

static void syntax_errors_get_a_fix(void **state)
{
    (void)state;
    assert_error("steps:\n\ta:", "2:1: not valid YAML: found character that cannot start any token",
                 "indent with spaces: YAML does not allow tabs here");
    assert_error(RUN "echo a: b", "3:16: not valid YAML: mapping values are not allowed in this context",
                 "a value that holds \": \" needs quotes: " QUOTE_IT);
    assert_error(RUN "[a, ${X}]", "3:15: not valid YAML: did not find expected ',' or ']'",
                 "inside [ ] or { }, a word with a variable needs quotes: \"${NAME}\"");
    assert_error(RUN "[a, b\n  b:\n    run: x", "3:10: not valid YAML: did not find expected ',' or ']'",
                 "close this list with \"]\", and put commas between its items");
    assert_error(RUN "\"a\n  b:\n", "3:10: not valid YAML: found unexpected end of stream",
                 "close this quote");
    assert_error(RUN "\"$X\" y", "3:15: not valid YAML: did not find expected key", QUOTE_IT);
    assert_error(RUN "x\n   tasks: 2", "4:4: not valid YAML: did not find expected key",
                 "check the indentation: the keys of one map start in the same column");
    assert_error(
        "name:\xc2\xa0x\nsteps:", "2:6: not valid YAML: mapping values are not allowed in this context",
        "replace the no-break spaces in line 1 by plain ones");
    assert_error("```yaml\n", "1:1: not valid YAML: found character that cannot start any token",
                 "remove this Markdown fence");
    assert_error(RUN "caf\xe9 au lait", "3:14: not valid text: invalid trailing UTF-8 octet",
                 "save the file as UTF-8");
}

static void nothing_is_silently_dropped(void **state)
{
    (void)state;
    assert_error(RUN "! grep x", "3:10: \"!\" is a YAML tag, which has no meaning here",
                 "if it is part of the value, " QUOTE_IT);
    assert_error(RUN "\"a\\0b\"", "3:10: a value cannot hold a NUL character",
                 "to pass on \\0 as typed, use 'single quotes'");
    assert_error(RUN "x\n---\nsteps:", "5:1: a file holds one YAML document, and another starts here",
                 "remove the \"---\" above, or move the rest to a file of its own");
    assert_error(STEP_A "run: y", "4:5: \"run\" is given twice, on lines 3 and 4",
                 "remove or rename one of them");
}

static void aliases_are_checked(void **state)
{
    (void)state;
    assert_error("x-a: &base {}\n" STEP_A "<<: *bsae", "5:9: unknown anchor \"bsae\"",
                 "did you mean \"base\"?");
    assert_error("x-a: &loop [*loop]\n" STEP_A, "1:13: unknown anchor \"loop\"",
                 "mark an earlier value with &loop, or put this one in quotes");
    assert_error(STEP_A "<<: base", "4:9: only maps can be merged",
                 "write <<: *name, where &name marks a map");
    assert_error(STEP_A "<<: {}\n    <<: {}", "5:5: \"<<\" is given twice, on lines 4 and 5",
                 "merge several maps with <<: [*a, *b]");
}

static void control_characters_are_shown_escaped(void **state)
{
    (void)state;
    assert_refused("a: \t\x1b[2J");
    assert_string_equal(buffer_text(&report),
                        "w.yaml:1:5: not valid text: control characters are not allowed\n"
                        "    1 | a: \\t\\x1b[2J\n"
                        "      |      ^ remove this character, and save the file as UTF-8\n");
    assert_error(STEP_A "tasks: \"\\e\\x9b\\n\"", "4:12: \"tasks\" cannot be \"\\x1b\\u009b\\n\"",
                 "use a whole number from 1 to 1000000");
}

static void a_long_line_is_cut_around_the_caret(void **state)
{
    (void)state;
    char *text = xasprintf("steps: {a: {run: %0500d, grace: 1, workdir: %0500d}}", 0, 0);
    char *expected = xasprintf("w.yaml:1:527: the time \"1\" has no unit\n"
                               "    1 | ...%071d, grace: 1, workdir: %068d...\n"
                               "      | %83s^ write 1s, 1m or 1h\n",
                               0, 0, "");
    assert_refused(text);
    assert_string_equal(buffer_text(&report), expected);
    free(text);
    free(expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKFLOW_TEST(every_saved_form_reads_alike),
        WORKFLOW_TEST(every_saved_form_is_quoted_alike),
        WORKFLOW_TEST(syntax_errors_get_a_fix),
        WORKFLOW_TEST(nothing_is_silently_dropped),
        WORKFLOW_TEST(aliases_are_checked),
        WORKFLOW_TEST(control_characters_are_shown_escaped),
        WORKFLOW_TEST(a_long_line_is_cut_around_the_caret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
