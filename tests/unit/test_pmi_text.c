/* The parts of PMI-1 that need no socket: lines, the store, and the process mapping. */
#include <stdlib.h>
#include <string.h>

#include "runtime/wireup/pmi_line.h"
#include "runtime/wireup/pmi_mapping.h"
#include "runtime/wireup/pmi_store.h"
#include "tests/unit/unit.h"

static struct pmi_line line;
static struct error error;

static int parse(const char *text)
{
    return pmi_line_parse(&line, text, strlen(text), &error);
}

TEST(finds_fields)
{
    assert_int_equal(parse("cmd=put  keyed=no key=a=b stray value= key=second "), 0);
    assert_string_equal(pmi_line_get(&line, "cmd"), "put");
    assert_string_equal(pmi_line_get(&line, "key"), "a=b");
    assert_string_equal(pmi_line_get(&line, "value"), "");
    assert_null(pmi_line_get(&line, "stray"));
}

TEST(keeps_escapes)
{
    assert_int_equal(parse("cmd=abort message=a\\ exitcode=1\\\\ exitcode=2 last=\\"), 0);
    assert_string_equal(pmi_line_get(&line, "message"), "a\\ exitcode=1\\\\");
    assert_string_equal(pmi_line_get(&line, "exitcode"), "2");
    assert_string_equal(pmi_line_get(&line, "last"), "\\");
}

TEST(refuses_bad_lines)
{
    assert_int_equal(parse(""), -1);
    assert_int_equal(parse("key=a cmd=get"), -1);
    assert_int_equal(pmi_line_parse(&line, "cmd=a\0b", 7, &error), -1);
    static char longest[PMI_LINE_LIMIT + 1] = "cmd=";
    memset(longest + 4, '\\', sizeof longest - 4);
    assert_int_equal(pmi_line_parse(&line, longest, sizeof longest - 1, &error), 0);
    assert_int_equal(pmi_line_parse(&line, longest, sizeof longest, &error), -1);
}

TEST(bounds_values)
{
    int number = 0;
    const char *text;
    assert_int_equal(parse("cmd=x least=-2147483648 big=2147483648 word=12a"), 0);
    assert_int_equal(pmi_line_int(&line, "least", &number, &error), 0);
    assert_true(number == INT32_MIN);
    assert_int_equal(pmi_line_int(&line, "big", &number, &error), -1);
    assert_int_equal(pmi_line_int(&line, "word", &number, &error), -1);
    assert_int_equal(pmi_line_int(&line, "absent", &number, &error), -1);
    assert_int_equal(pmi_line_text(&line, "word", 3, &text, &error), 0);
    assert_int_equal(pmi_line_text(&line, "word", 2, &text, &error), -1);
}

TEST(random_fields_come_back)
{
    static const char *const pieces[] = {"a", "=", "\\ ", "\\\\", "f0=", "\xff", "\t"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct buffer text = {0}, values[3] = {{0}};
        buffer_append_text(&text, "cmd=x");
        for (int field = 0; field < 3; field++) {
            for (int count = (int)random_below(&seed, 6); count > 0; count--)
                buffer_append_text(&values[field], pieces[random_below(&seed, COUNT_OF(pieces))]);
            buffer_printf(&text, "%*sf%d=%s", 1 + (int)random_below(&seed, 3), "", field,
                          buffer_text(&values[field]));
        }
        assert_int_equal(parse(text.data), 0);
        for (int field = 0; field < 3; field++) {
            char name[] = {'f', (char)('0' + field), '\0'};
            assert_string_equal(pmi_line_get(&line, name), buffer_text(&values[field]));
            buffer_clear(&values[field]);
        }
        buffer_clear(&text);
    }
}

TEST(news_carries_puts_once)
{
    struct pmi_store here = {0}, there = {0};
    assert_int_equal(pmi_store_put(&here, "a", "old", &error), 0);
    assert_int_equal(pmi_store_put(&here, "a", "new", &error), 0);
    assert_int_equal(pmi_store_put(&here, "empty", "", &error), 0);
    struct buffer news = pmi_store_take_news(&here);
    assert_int_equal(pmi_store_merge(&there, news.data, news.length - 1, &error), -1);
    assert_int_equal(pmi_store_merge(&there, news.data, news.length, &error), 0);
    assert_string_equal(pmi_store_get(&there, "a"), "new");
    assert_string_equal(pmi_store_get(&there, "empty"), "");
    assert_null(pmi_store_get(&there, "b"));
    assert_int_equal(pmi_store_take_news(&here).length, 0);
    assert_int_equal(pmi_store_take_news(&there).length, 0);
    buffer_clear(&news);
    pmi_store_clear(&here);
    pmi_store_clear(&there);
}

/* `nodes` has a digit for each rank. */
static char *format_mapping(const char *nodes)
{
    struct layout layout = {.node_count = 10};
    for (; *nodes; nodes++)
        ARRAY_PUSH(layout.tasks, layout.size)->node = *nodes - '0';
    char *text = pmi_mapping_format(&layout);
    layout_clear(&layout);
    return text;
}

TEST(maps_common_layouts)
{
    static const char *const cases[][2] = {
        {"0000", "(vector,(0,1,1))"},
        {"001122", "(vector,(0,3,2))"},
        {"01201", "(vector,(0,3,1))"},
        {"221100", "(vector,(0,3,2))"},
        {"102201", "(vector,(0,2,1),(2,1,2),(1,1,1))"},
        {"0011222", "(vector,(0,2,2),(2,1,3))"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = format_mapping(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

/* Reads a mapping as MPICH does. */
static void assert_mapping_means(const char *text, const char *nodes)
{
    struct buffer cycle = {0};
    for (char *next = strchr(text, ','); next && next[1] == '('; next = strchr(next, ',')) {
        long first = strtol(next + 2, &next, 10), count = strtol(next + 1, &next, 10);
        long each = strtol(next + 1, &next, 10);
        for (long i = 0; i < count * each; i++)
            buffer_printf(&cycle, "%ld", first + i / each);
    }
    assert_true(cycle.length && cycle.data[0] == '0');
    for (size_t rank = 0; cycle.length && nodes[rank]; rank++)
        for (size_t other = 0; other < rank; other++)
            assert_int_equal(cycle.data[rank % cycle.length] == cycle.data[other % cycle.length],
                             nodes[rank] == nodes[other]);
    buffer_clear(&cycle);
}

TEST(maps_random_layouts_or_gives_up)
{
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        char nodes[500] = "";
        int size = round ? 1 + (int)random_below(&seed, 12) : (int)sizeof nodes - 1;
        for (int rank = 0; rank < size; rank++)
            nodes[rank] = (char)('0' + (int)random_below(&seed, 3));
        char *text = format_mapping(nodes);
        assert_int_equal(text != NULL, round != 0);
        if (text)
            assert_mapping_means(text, nodes);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_fields),
        cmocka_unit_test(keeps_escapes),
        cmocka_unit_test(refuses_bad_lines),
        cmocka_unit_test(bounds_values),
        cmocka_unit_test(random_fields_come_back),
        cmocka_unit_test(news_carries_puts_once),
        cmocka_unit_test(maps_common_layouts),
        cmocka_unit_test(maps_random_layouts_or_gives_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
