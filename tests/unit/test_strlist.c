#include "runtime/base/strlist.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

static void assert_holds(const struct strings *list, const char *expected)
{
    char *joined = strings_join(list, "|");
    assert_string_equal(joined, expected);
    assert_null(list->items[list->count]);
    free(joined);
}

TEST(splitting_drops_empty_pieces)
{
    struct strings list = {0};
    strings_split(&list, " one,,two three, ", " ,");
    assert_holds(&list, "one|two|three");
    assert_true(strings_contain(&list, "two"));
    assert_false(strings_contain(&list, "tw"));
    strings_clear(&list);
}

TEST(a_variable_is_matched_by_its_whole_name)
{
    struct strings env = {0};
    strings_split(&env, "AB=1 A=x=y B=", " ");
    assert_string_equal(env_get(&env, "A"), "x=y");
    assert_string_equal(env_get(&env, "B=other"), "");
    assert_null(env_get(&env, "ABC"));
    env_set(&env, "A", env_get(&env, "A") + 2);
    env_set(&env, "C", "3");
    assert_holds(&env, "AB=1|A=y|B=|C=3");
    strings_clear(&env);
}

static bool is_pmi(const char *entry)
{
    return starts_with(entry, "PMI_");
}

TEST(removal_takes_every_match_and_keeps_the_order)
{
    struct strings env = {0};
    strings_split(&env, "A=1 PMI_FD=3 B=2 A=again C=3 PMI_RANK=0", " ");
    env_unset(&env, "A");
    env_remove_if(&env, is_pmi);
    assert_holds(&env, "B=2|C=3");
    strings_clear(&env);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_drops_empty_pieces),
        cmocka_unit_test(a_variable_is_matched_by_its_whole_name),
        cmocka_unit_test(removal_takes_every_match_and_keeps_the_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
