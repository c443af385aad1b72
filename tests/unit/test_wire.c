#include "runtime/base/wire.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

/* One of everything that a wire can carry. */
struct sample {
    int64_t wide;
    bool flag;
    int choice;
    char *text;
    char *absent;
    struct buffer bytes;
    struct strings words;
    struct idset set;
    int *numbers;
    size_t number_count;
};

static void transfer_sample(struct wire *wire, struct sample *sample)
{
    wire_int64(wire, &sample->wide);
    wire_bool(wire, &sample->flag);
    WIRE_BOUNDED(wire, sample->choice, 4);
    wire_text(wire, &sample->text);
    wire_text(wire, &sample->absent);
    wire_buffer(wire, &sample->bytes);
    wire_strings(wire, &sample->words);
    wire_idset(wire, &sample->set);
    WIRE_ARRAY(wire, sample->numbers, sample->number_count);
    for (size_t i = 0; i < sample->number_count; i++)
        wire_int(wire, &sample->numbers[i]);
}

static void clear_sample(struct sample *sample)
{
    free(sample->text);
    free(sample->absent);
    buffer_clear(&sample->bytes);
    strings_clear(&sample->words);
    idset_clear(&sample->set);
    free(sample->numbers);
}

static struct buffer written_sample(void)
{
    struct sample sample = {.wide = INT64_MIN, .flag = true, .choice = 3, .text = xstrdup("caf\xe9")};
    struct error error;
    buffer_append(&sample.bytes, "a\0b", 3);
    strings_add(&sample.words, "");
    strings_add(&sample.words, "word");
    assert_int_equal(idset_parse(&sample.set, "3,20-30:5,9223372036854775807", &error), 0);
    for (int number = -1; number < 2; number++)
        *ARRAY_PUSH(sample.numbers, sample.number_count) = number;

    struct buffer out = {0};
    struct wire wire = wire_writer(&out);
    transfer_sample(&wire, &sample);
    clear_sample(&sample);
    return out;
}

/* Reads from an allocation of the exact size, so that a sanitizer sees any read beyond it. */
static bool read_sample(const char *data, size_t length, struct sample *sample)
{
    char *exact = memcpy(xcalloc(length ? length : 1, 1), data, length);
    struct wire wire = wire_reader(exact, length);
    *sample = (struct sample){0};
    transfer_sample(&wire, sample);
    bool whole = wire_finish(&wire);
    free(exact);
    return whole;
}

TEST(every_kind_of_value_comes_back)
{
    struct buffer bytes = written_sample();
    struct sample sample;
    assert_true(read_sample(bytes.data, bytes.length, &sample));
    assert_true(sample.wide == INT64_MIN && sample.flag && sample.choice == 3);
    assert_string_equal(sample.text, "caf\xe9");
    assert_null(sample.absent);
    assert_int_equal(sample.bytes.length, 3);
    assert_memory_equal(sample.bytes.data, "a\0b", 3);
    assert_int_equal(sample.words.count, 2);
    assert_string_equal(sample.words.items[1], "word");
    assert_int_equal(idset_count(&sample.set), 5);
    assert_true(idset_contains(&sample.set, 25) && idset_contains(&sample.set, INT64_MAX));

    for (int number = 2; number < 9; number++)
        *ARRAY_PUSH(sample.numbers, sample.number_count) = number;
    assert_int_equal(sample.number_count, 10);
    for (int i = 0; i < 10; i++)
        assert_int_equal(sample.numbers[i], i - 1);
    clear_sample(&sample);
    buffer_clear(&bytes);
}

TEST(numbers_of_every_width_come_back_unless_too_wide)
{
    for (int bits = 0; bits < 128; bits++) {
        int64_t value = (INT64_MAX >> (bits / 2)) ^ -(bits % 2);
        struct buffer bytes = {0};
        struct wire wire = wire_writer(&bytes);
        wire_int64(&wire, &value);

        int64_t wide = 0;
        wire = wire_reader(bytes.data, bytes.length);
        wire_int64(&wire, &wide);
        assert_true(wire_finish(&wire) && wide == value);

        int narrow = 0;
        wire = wire_reader(bytes.data, bytes.length);
        wire_int(&wire, &narrow);
        assert_int_equal(wire_finish(&wire), value >= INT32_MIN && value <= INT32_MAX);
        buffer_clear(&bytes);
    }
}

TEST(a_range_of_a_ragged_set_takes_two_bytes)
{
    struct idset sent = {0};
    for (int64_t id = 0; id < 30000; id += 3)
        idset_add_range(&sent, id, id + id % 2);
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    wire_idset(&wire, &sent);
    assert_int_equal(bytes.length, 3 + 2 * 10000);

    struct idset received = {0};
    wire = wire_reader(bytes.data, bytes.length);
    wire_idset(&wire, &received);
    assert_true(wire_finish(&wire));
    assert_int_equal(idset_count(&received), 15000);
    idset_subtract(&received, &sent);
    assert_true(idset_is_empty(&received));
    idset_clear(&received);
    idset_clear(&sent);
    buffer_clear(&bytes);
}

TEST(input_that_is_short_or_long_is_refused)
{
    struct buffer bytes = written_sample();
    size_t whole = bytes.length;
    buffer_append(&bytes, "x", 1);
    for (size_t length = 0; length <= bytes.length; length++) {
        struct sample sample;
        assert_int_equal(read_sample(bytes.data, length, &sample), length == whole);
        clear_sample(&sample);
    }
    buffer_clear(&bytes);
}

TEST(damaged_input_never_gives_values_out_of_bounds)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct buffer bytes = written_sample();
        for (int damage = 0; damage <= round % 3; damage++)
            bytes.data[random_below(&seed, (int64_t)bytes.length)] = (char)random_below(&seed, 256);
        struct sample sample;
        read_sample(bytes.data, bytes.length, &sample);
        assert_in_range(sample.choice, 0, 3);
        assert_true(sample.number_count < bytes.length && sample.bytes.length < bytes.length);
        for (size_t i = 1; i < idset_range_count(&sample.set); i++)
            assert_true(idset_range(&sample.set, i - 1).last < idset_range(&sample.set, i).first);
        clear_sample(&sample);
        buffer_clear(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_value_comes_back),
        cmocka_unit_test(numbers_of_every_width_come_back_unless_too_wide),
        cmocka_unit_test(a_range_of_a_ragged_set_takes_two_bytes),
        cmocka_unit_test(input_that_is_short_or_long_is_refused),
        cmocka_unit_test(damaged_input_never_gives_values_out_of_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
