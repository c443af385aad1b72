#include "runtime/base/buffer.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

TEST(a_buffer_is_a_queue_that_ends_in_nul)
{
    struct buffer buffer = {0};
    uint64_t seed = 1;
    size_t added = 0;
    size_t dropped = 0;
    for (int round = 0; round < 500; round++) {
        size_t length = (size_t)random_below(&seed, 300);
        char *room = buffer_reserve(&buffer, length);
        for (size_t i = 0; i < length; i++)
            room[i] = (char)added++;
        buffer_commit(&buffer, length);
        length = (size_t)random_below(&seed, (int64_t)buffer.length + 1);
        buffer_drop(&buffer, length);
        dropped += length;

        assert_int_equal(buffer.length, added - dropped);
        for (size_t i = 0; i < buffer.length; i++)
            assert_int_equal(buffer.data[i], (char)(dropped + i));
        assert_int_equal(buffer.data[buffer.length], '\0');
    }
    buffer_clear(&buffer);
}

TEST(taking_the_text_empties_the_buffer)
{
    struct buffer buffer = {0};
    buffer_append_text(&buffer, "rank ");
    buffer_printf(&buffer, "%d", 7);
    char *text = buffer_take(&buffer);
    assert_string_equal(text, "rank 7");
    free(text);
    text = buffer_take(&buffer);
    assert_string_equal(text, "");
    free(text);
}

TEST(a_file_that_is_missing_or_endless_is_named)
{
    struct buffer buffer = {0};
    struct error error;
    assert_int_equal(buffer_read_file(&buffer, "/dev/null", 0, &error), 0);
    assert_int_equal(buffer_read_file(&buffer, "/no/such/file", 1024, &error), -1);
    assert_contains(error.text, "/no/such/file");
    assert_int_equal(buffer_read_file(&buffer, "/dev/zero", 1 << 20, &error), -1);
    assert_contains(error.text, "/dev/zero is larger than the limit of 1M");
    buffer_clear(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_a_queue_that_ends_in_nul),
        cmocka_unit_test(taking_the_text_empties_the_buffer),
        cmocka_unit_test(a_file_that_is_missing_or_endless_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
