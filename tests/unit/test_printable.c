#include "runtime/base/printable.h"

#include "tests/unit/unit.h"

static void check(const char *text, size_t most, const char *expected, size_t width)
{
    struct buffer out = {0};
    assert_int_equal(printable_append(&out, text, most), width);
    assert_string_equal(buffer_text(&out), expected);
    assert_int_equal(printable_width(expected), width);
    buffer_clear(&out);
}

static void spells_out_commands_and_damage(void **state)
{
    (void)state;
    check("a\033\n\x7f", ANY_WIDTH, "a\\x1b\\x0a\\x7f", 13);
    check("\xc2\x9b\xe2\x80\xa8", ANY_WIDTH, "\\u009b\\u2028", 12);
    check("\xc0\x9b", ANY_WIDTH, "\\xc0\\x9b", 8);
    check("\xed\xa0\x80", ANY_WIDTH, "\\xed\\xa0\\x80", 12);
    check("\xf4\x90\x80\x80", ANY_WIDTH, "\\xf4\\x90\\x80\\x80", 16);
    check("\xe6\xbc", ANY_WIDTH, "\\xe6\\xbc", 8);
}

static void cuts_between_characters(void **state)
{
    (void)state;
    check("abc", 3, "abc", 3);
    check("abcd", 3, "ab~", 3);
    check("abc", 0, "", 0);
    check("漢字漢", 6, "漢字漢", 6);
    check("漢字漢", 4, "漢~", 3);
    check("a\033b", 5, "a~", 2);
}

static void keeps_the_lines_of_a_message(void **state)
{
    (void)state;
    struct buffer out = {0};
    printable_append_lines(&out, "a\n\tb\r");
    assert_string_equal(buffer_text(&out), "a\n\tb\\x0d\n");
    buffer_clear(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spells_out_commands_and_damage),
        cmocka_unit_test(cuts_between_characters),
        cmocka_unit_test(keeps_the_lines_of_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
