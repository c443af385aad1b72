#include "runtime/base/idset.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

#define SPAN 80

static void assert_formats_as(const struct idset *set, const char *expected)
{
    struct buffer text = {0};
    idset_format(set, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}

TEST(text_is_put_in_compact_form)
{
    static const char *const cases[][2] = {
        {"5", "5"},
        {"007", "7"},
        {"19,10-18", "10-19"},
        {" 3 , 7,20 - 30:5", "3,7,20-30:5"},
        {"0-11:5", "0-10:5"},
        {"4-5:10", "4"},
        {"1-5,3-8,8", "1-8"},
        {"0-8:2,1-9:2", "0-9"},
        {"0-9223372036854775807", "0-9223372036854775807"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct idset set = {0};
        struct error error;
        assert_int_equal(idset_parse(&set, cases[i][0], &error), 0);
        assert_formats_as(&set, cases[i][1]);
        idset_clear(&set);
    }
}

TEST(bad_text_is_explained_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"", "10-19"},
        {"2,", "10-19"},
        {"2,x", "\"x\""},
        {"-3", "\"-3\""},
        {"3:2", "\"3:2\""},
        {"19-10", "write 10-19"},
        {"2-9:0", "stride"},
        {"9223372036854775808", "limit"},
        {"1-18446744073709551617", "limit"},
        {"0-100000000:2,1-100000000:2", "separate"},
    };
    struct idset set = {0};
    idset_add(&set, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_int_equal(idset_parse(&set, cases[i][0], &error), -1);
        assert_contains(error.text, cases[i][1]);
        assert_formats_as(&set, "1");
    }
    idset_clear(&set);
}

TEST(size_follows_raggedness_and_not_count)
{
    struct idset set = {0};
    idset_add_range(&set, 0, INT64_MAX);
    assert_int_equal(idset_count(&set), (uint64_t)INT64_MAX + 1);
    for (int64_t id = 0; id < 1000; id++)
        idset_remove(&set, id ^ 1);
    assert_int_equal(idset_range_count(&set), 1);
    assert_int_equal(idset_next(&set, IDSET_NONE), 1000);
    idset_clear(&set);
}

TEST(a_plain_range_takes_eight_bytes)
{
    struct idset set = {0};
    for (int64_t id = 0; id < 3 * 4096; id += 3)
        idset_add_range(&set, id, id + 1);
    assert_int_equal(idset_range_count(&set), 4096);
    assert_in_range(malloc_usable_size(set.slots), 8 * 4096, 9 * 4096);
    idset_clear(&set);
}

TEST(a_brief_form_is_cut_short)
{
    struct idset set = {0};
    for (int64_t id = 0; id < 100; id += 2)
        idset_add(&set, id);
    char *brief = idset_brief(&set, 6);
    assert_string_equal(brief, "0,2,4,6,...");
    free(brief);
    idset_clear(&set);
}

/* A set of the numbers from `base` to `base` + SPAN - 1, beside a plain array that says what it should hold.
 */
struct modelled {
    struct idset set;
    bool members[SPAN];
    int64_t base;
};

static void assert_agrees(const struct idset *set, const struct modelled *model)
{
    uint64_t count = 0;
    int64_t previous = IDSET_NONE;
    for (int i = 0; i < SPAN; i++) {
        assert_int_equal(idset_contains(set, model->base + i), model->members[i]);
        if (model->members[i]) {
            assert_int_equal(idset_next(set, previous), model->base + i);
            previous = model->base + i;
            count++;
        }
    }
    assert_int_equal(idset_next(set, previous), IDSET_NONE);
    assert_int_equal(idset_count(set), count);
    assert_int_equal(idset_is_empty(set), count == 0);
}

static void assert_survives_copy_and_text(const struct modelled *model)
{
    struct idset other = {0};
    idset_copy(&other, &model->set);
    assert_agrees(&other, model);
    idset_clear(&other);

    struct buffer text = {0};
    struct error error;
    idset_format(&model->set, &text);
    if (text.length > 0)
        assert_int_equal(idset_parse(&other, text.data, &error), 0);
    assert_agrees(&other, model);
    idset_clear(&other);
    buffer_clear(&text);
}

static void change_span(struct idset *set, int64_t first, int64_t last, bool adding, bool through_a_set)
{
    if (through_a_set) {
        struct idset other = {0};
        idset_add_range(&other, first, last);
        (adding ? idset_unite : idset_subtract)(set, &other);
        idset_clear(&other);
    } else if (first == last) {
        (adding ? idset_add : idset_remove)(set, first);
    } else {
        (adding ? idset_add_range : idset_remove_range)(set, first, last);
    }
}

static void change_at_random(struct modelled *model, uint64_t *seed)
{
    int64_t from = random_below(seed, SPAN);
    int64_t to = random_below(seed, 2) ? from : from + random_below(seed, SPAN - from);
    bool adding = random_below(seed, 2);
    int64_t stride = adding && random_below(seed, 2) ? 2 + random_below(seed, 5) : 1;
    if (stride > 1) {
        struct error error;
        char *text =
            xasprintf("%" PRId64 "-%" PRId64 ":%" PRId64, model->base + from, model->base + to, stride);
        assert_int_equal(idset_parse(&model->set, text, &error), 0);
        free(text);
    } else {
        change_span(&model->set, model->base + from, model->base + to, adding, random_below(seed, 2));
    }
    for (int64_t i = from; i <= to; i += stride)
        model->members[i] = adding;
}

TEST(random_changes_agree_with_an_array)
{
    static const int64_t bases[] = {0, UINT32_MAX - SPAN / 2, INT64_MAX - SPAN + 1};
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        struct modelled model = {.base = bases[round % 3]};
        for (int change = 0; change < 25; change++) {
            change_at_random(&model, &seed);
            assert_agrees(&model.set, &model);
            assert_survives_copy_and_text(&model);
        }
        idset_clear(&model.set);
    }
}

static void add_random_ranges(struct idset *set, uint64_t *seed)
{
    for (int64_t first = random_below(seed, 10); first < 150; first += 1 + random_below(seed, 10)) {
        int64_t stride = 1 + random_below(seed, 6);
        int64_t last = first + stride * random_below(seed, 20);
        idset_append(set, (struct idrange){first, last, stride});
        first = last;
    }
}

TEST(an_intersection_has_just_the_common_members)
{
    for (uint64_t round = 1, seed = 1; round <= 2000; round++) {
        struct idset sets[3] = {{0}};
        add_random_ranges(&sets[0], &seed);
        add_random_ranges(&sets[1], &seed);
        idset_copy(&sets[2], &sets[0]);
        idset_intersect(&sets[2], &sets[1]);
        for (int64_t id = 0; id < 300; id++)
            assert_int_equal(idset_contains(&sets[2], id),
                             idset_contains(&sets[0], id) && idset_contains(&sets[1], id));
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            idset_clear(&sets[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_intersection_has_just_the_common_members),
        cmocka_unit_test(text_is_put_in_compact_form),
        cmocka_unit_test(bad_text_is_explained_and_changes_nothing),
        cmocka_unit_test(size_follows_raggedness_and_not_count),
        cmocka_unit_test(a_plain_range_takes_eight_bytes),
        cmocka_unit_test(a_brief_form_is_cut_short),
        cmocka_unit_test(random_changes_agree_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
