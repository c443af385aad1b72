#include "runtime/base/suggest.h"

#include "runtime/base/alloc.h"
#include "tests/unit/unit.h"

static const char *nearest(const char *typed)
{
    static const char *const known[] = {"run",         "tasks",    "cores",    "count",
                                        "max-running", "kill-job", "kill-step"};
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        suggestion_offer(&suggestion, known[i]);
    return suggestion.best;
}

TEST(common_slips_find_their_word)
{
    assert_string_equal(nearest("task"), "tasks");
    assert_string_equal(nearest("rnu"), "run");
    assert_string_equal(nearest("corres"), "cores");
    assert_string_equal(nearest("MAX_RUNNING"), "max-running");
    assert_string_equal(nearest("kill-stp"), "kill-step");
}

TEST(unlike_words_find_nothing)
{
    char long_word[200] = "";
    memset(long_word, 'r', sizeof long_word - 1);
    assert_null(nearest(long_word));
    assert_null(nearest(""));
    assert_null(nearest("memory"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_slips_find_their_word),
        cmocka_unit_test(unlike_words_find_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
