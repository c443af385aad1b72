#include "runtime/base/system.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/scratch.h"
#include "tests/unit/unit.h"

static int enter_new_folder(void **state)
{
    *state = xstrdup("/tmp/test-muster-XXXXXX");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_folder(void **state)
{
    remove_tree(*state);
    free(*state);
    return 0;
}

TEST(folders_are_made_with_their_parents)
{
    assert_int_equal(make_folders("a/b//c/"), 0);
    assert_int_equal(make_folders("a/b/c"), 0);
    assert_int_equal(access("a/b/c", F_OK), 0);
    assert_int_equal(make_folders("/dev/null/a"), -1);
}

TEST(removing_a_tree_follows_no_links)
{
    assert_int_equal(make_folders("kept/inside"), 0);
    assert_int_equal(make_folders("removed/inside"), 0);
    assert_int_equal(symlink("../kept", "removed/link"), 0);
    remove_tree("removed");
    assert_int_equal(access("removed", F_OK), -1);
    assert_int_equal(access("kept/inside", F_OK), 0);
}

TEST(only_relative_paths_are_joined)
{
    static const char *const cases[][3] = {{"/a", "b", "/a/b"}, {"/a", "/b", "/b"}, {"/", "b", "/b"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = path_join(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
        free(path);
    }
}

TEST(scratch_folders_are_private_and_made_on_demand)
{
    struct scratch scratch;
    struct error error;
    struct stat status;
    setenv("TMPDIR", *state, 1);
    scratch_name(&scratch);
    char *files = xstrdup(scratch.files);
    assert_contains(files, *state);
    assert_int_equal(access(files, F_OK), -1);
    assert_int_equal(scratch_make(&scratch, &error), 0);
    assert_int_equal(scratch_make(&scratch, &error), 0);
    assert_int_equal(stat(scratch.memory, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    scratch_remove(&scratch);
    assert_int_equal(access(files, F_OK), -1);
    free(files);
}

TEST(a_link_in_place_of_a_scratch_folder_is_refused)
{
    struct scratch scratch;
    struct error error;
    setenv("TMPDIR", *state, 1);
    scratch_name(&scratch);
    assert_int_equal(symlink(".", scratch.files), 0);
    assert_int_equal(scratch_make(&scratch, &error), -1);
    scratch_remove(&scratch);
}

TEST(an_unusable_tmpdir_is_passed_over)
{
    struct scratch scratch;
    setenv("TMPDIR", "/no/such/folder", 1);
    scratch_name(&scratch);
    assert_memory_equal(scratch.files, "/tmp/muster-", 12);
    scratch_remove(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folders_are_made_with_their_parents),
        cmocka_unit_test(removing_a_tree_follows_no_links),
        cmocka_unit_test(only_relative_paths_are_joined),
        cmocka_unit_test(scratch_folders_are_private_and_made_on_demand),
        cmocka_unit_test(a_link_in_place_of_a_scratch_folder_is_refused),
        cmocka_unit_test(an_unusable_tmpdir_is_passed_over),
    };
    return cmocka_run_group_tests(tests, enter_new_folder, remove_folder);
}
