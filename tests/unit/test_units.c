#include "runtime/base/units.h"

#include "tests/unit/unit.h"

typedef int parser(const char *text, int64_t *value, struct error *error);

static void assert_reads(parser *parse, const char *text, int64_t expected)
{
    int64_t value;
    struct error error;
    if (parse(text, &value, &error) < 0)
        fail_msg("%s", error.text);
    assert_int_equal(value, expected);
}

static void assert_refuses(parser *parse, const char *text, const char *advice)
{
    int64_t value = 77;
    struct error error;
    if (parse(text, &value, &error) == 0)
        fail_msg("\"%s\" was accepted", text);
    assert_contains(error.text, advice);
    assert_int_equal(value, 77);
}

static int parse_percent(const char *text, int64_t *value, struct error *error)
{
    return number_parse(text, 1, 100, value, error);
}

TEST(numbers_are_decimal_and_bounded)
{
    assert_reads(parse_percent, "1", 1);
    assert_reads(parse_percent, "010", 10);
    assert_reads(parse_percent, "100", 100);
    static const char *const out_of_range[] = {"0", "-5", "101", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(out_of_range); i++)
        assert_refuses(parse_percent, out_of_range[i], "1 to 100");
    static const char *const malformed[] = {"", "-", "1.0", "0x10", "1e1", " 1", "1 ", "ten"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_refuses(parse_percent, malformed[i], "whole number");
}

TEST(sizes_are_in_powers_of_1024)
{
    assert_reads(size_parse, "0", 0);
    assert_reads(size_parse, "100B", 100);
    assert_reads(size_parse, "4k", 4096);
    assert_reads(size_parse, "512M", INT64_C(512) << 20);
    assert_reads(size_parse, "2GB", INT64_C(2) << 30);
    assert_reads(size_parse, "1.5 GiB", INT64_C(3) << 29);
    assert_reads(size_parse, "1024P", INT64_C(1) << 60);
}

TEST(unclear_sizes_are_refused)
{
    assert_refuses(size_parse, "512", "512M");
    assert_refuses(size_parse, "1025P", "limit");
    static const char *const malformed[] = {"", "G", "-1G", "1e3M", "0x1G", "1.G", "2X", "2GiBs", "inf"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_refuses(size_parse, malformed[i], "not a size");
}

TEST(times_take_units_or_a_clock_form)
{
    assert_reads(duration_parse, "0", 0);
    assert_reads(duration_parse, "250ms", 250);
    assert_reads(duration_parse, "0.1ms", 1);
    assert_reads(duration_parse, "1.5s", 1500);
    assert_reads(duration_parse, "1h30m", 5400000);
    assert_reads(duration_parse, "2 hours 5 min", 7500000);
    assert_reads(duration_parse, "09:00:00", 32400000);
    assert_reads(duration_parse, "2-01:02:03", 176523000);
}

TEST(unclear_times_are_refused)
{
    assert_refuses(duration_parse, "90", "90s");
    assert_refuses(duration_parse, "10:30", "10h30m or 10m30s");
    assert_refuses(duration_parse, "40000d", "limit");
    static const char *const malformed[] = {"", "s", "-1s", "1h30", "1m30m", "30s1m", "1:60:00", "1-2", "2w"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_refuses(duration_parse, malformed[i], "not a time");
}

TEST(quantities_are_written_as_people_would)
{
    assert_string_equal(size_format(1023).text, "1023B");
    assert_string_equal(size_format(INT64_C(3) << 29).text, "1.5G");
    assert_string_equal(duration_format(0).text, "0s");
    assert_string_equal(duration_format(250).text, "250ms");
    assert_string_equal(duration_format(2500).text, "2.5s");
    assert_string_equal(duration_format(5400000).text, "1h30m");
}

TEST(what_is_written_can_be_read_back)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        int64_t ms = 1000 * random_below(&seed, round % 2 ? 200 : 10000000);
        assert_reads(duration_parse, duration_format(ms).text, ms);
        int64_t bytes = random_below(&seed, 1024) << (10 * random_below(&seed, 6));
        assert_reads(size_parse, size_format(bytes).text, bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_decimal_and_bounded),
        cmocka_unit_test(sizes_are_in_powers_of_1024),
        cmocka_unit_test(unclear_sizes_are_refused),
        cmocka_unit_test(times_take_units_or_a_clock_form),
        cmocka_unit_test(unclear_times_are_refused),
        cmocka_unit_test(quantities_are_written_as_people_would),
        cmocka_unit_test(what_is_written_can_be_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
