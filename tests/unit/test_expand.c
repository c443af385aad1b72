#include "runtime/model/expand.h"

#include "runtime/base/strlist.h"
#include "tests/unit/unit.h"

static const char *look_up(void *context, const char *name)
{
    (void)context;
    static char *entries[] = {"a=1", "long_Name2=two words", "empty=", "nested=${a}", NULL};
    return env_get(&(struct strings){.items = entries, .count = COUNT_OF(entries) - 1}, name);
}

static void assert_expands(const char *text, const char *expected)
{
    struct buffer out = {0};
    struct error error;
    assert_int_equal(expand(text, look_up, NULL, &out, &error), 0);
    assert_string_equal(buffer_text(&out), expected);
    buffer_clear(&out);
}

TEST(names_are_replaced_once)
{
    assert_expands("${a}", "1");
    assert_expands("<${a}${long_Name2}${empty}>", "<1two words>");
    assert_expands("${nested}", "${a}");
}

TEST(a_doubled_dollar_protects_a_brace)
{
    assert_expands("$${a}", "${a}");
    assert_expands("$${unknown} ${a}", "${unknown} 1");
}

TEST(other_dollars_stay_as_typed)
{
    static const char *const texts[] = {"", "$", "$$", "$a", "$(a)", "${", "${}", "${a", "${1}", "${a:-b}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_expands(texts[i], texts[i]);
}

TEST(an_unknown_name_is_an_error)
{
    struct buffer out = {0};
    struct error error;
    assert_int_equal(expand("${a} ${missing}", look_up, NULL, &out, &error), -1);
    assert_contains(error.text, "${missing}");
    buffer_clear(&out);
}

TEST(variable_names_are_those_of_the_shell)
{
    assert_true(is_variable_name("_a1"));
    static const char *const bad[] = {"", "1a", "a-b", "a b", "a="};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(is_variable_name(bad[i]));
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++)
        assert_true(is_variable_name(task_variable_name(variable)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_replaced_once),
        cmocka_unit_test(a_doubled_dollar_protects_a_brace),
        cmocka_unit_test(other_dollars_stay_as_typed),
        cmocka_unit_test(an_unknown_name_is_an_error),
        cmocka_unit_test(variable_names_are_those_of_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
