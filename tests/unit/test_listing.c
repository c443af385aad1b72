/* Sample sheets and lists of lines, as people and spreadsheets save them. */
#include "tests/unit/unit.h"

#include "runtime/model/expand.h"
#include "runtime/model/listing.h"
#include "tests/unit/mutate.h"

#define CLEAN "id=a|n=007\nid=b|n=2.10\n"

/* Every item's variables, or else the error. To free. */
static char *describe(enum listing_kind kind, const char *bytes, size_t length)
{
    struct buffer text = {0};
    struct buffer out = {0};
    struct items items = {0};
    struct error error;
    buffer_append(&text, bytes, length);
    if (listing_parse(kind, "s.csv", &text, &items, &error) < 0) {
        assert_int_equal(items.names.count + items.value_count, 0);
        buffer_append_text(&out, error.text);
    }
    assert_int_equal(items.value_count, items.names.count * (size_t)items_count(&items));
    for (int64_t i = 0; i < items_count(&items); i++) {
        struct strings env = {0};
        items_variables(&items, i, &env);
        for (size_t n = 0; n < env.count; n++)
            buffer_printf(&out, "%s%s", env.items[n], n + 1 < env.count ? "|" : "\n");
        strings_clear(&env);
    }
    items_clear(&items);
    buffer_clear(&text);
    return buffer_take(&out);
}

static void assert_gives(enum listing_kind kind, const char *bytes, size_t length, const char *start,
                         bool whole)
{
    char *got = describe(kind, bytes, length);
    if (whole ? strcmp(got, start) != 0 : !starts_with(got, start))
        fail_msg("wanted %s, but got %s", start, got);
    free(got);
}

#define assert_rows(bytes, rows) assert_gives(LISTING_ROWS, bytes, sizeof(bytes) - 1, rows, true)
#define assert_lines(bytes, rows) assert_gives(LISTING_LINES, bytes, sizeof(bytes) - 1, rows, true)
#define assert_bad(bytes, start) assert_gives(LISTING_ROWS, bytes, sizeof(bytes) - 1, start, false)

/* items_variables() sets the last column first. */
TEST(every_way_of_saving_gives_the_same_rows)
{
    assert_rows("n,id\n007,a\n2.10,b\n", CLEAN);
    assert_rows("n,id\r\n007,a\r\n2.10,b", CLEAN);
    assert_rows("n,id\r007,a\r2.10,b\r", CLEAN);
    assert_rows("\xef\xbb\xbf\"n\",\"id\"\n\"007\",\"a\"\n2.10,b\n", CLEAN);
    assert_rows("n;id\n007;a\n2.10;b\n", CLEAN);
    assert_rows("n\tid\n007\ta\n2.10\tb\n", CLEAN);
    assert_rows("sep=|\r\nn|id\r\n007|a\r\n2.10|b\r\n", CLEAN);
    assert_rows("\n,,\nn,id\n\n007,a\n,\n  \n2.10,b\n,,,\n\n", CLEAN);
    assert_rows(",n,id,,\n,007,a,,\n,2.10,b\n", CLEAN);
    assert_rows(" n ,id\t\n007,a\n2.10,b\n", CLEAN);
    assert_rows("n, id\n007, a\n2.10 ,  \"b\"\n", CLEAN);
    assert_rows("\xff\xfen\0\t\0m\0\r\0\n\0\xe9\0\t\0x\0", "m=x|n=\xc3\xa9\n");
}

TEST(values_stay_as_they_are)
{
    assert_rows("b,a\n\"x,\r\n\"\"y\"\"\", $z;\xe9 \n", "a= $z;\xe9 |b=x,\r\n\"y\"\n");
    assert_rows("b;a\n1,5;\n", "a=|b=1,5\n");
    assert_rows("a\n\"x;y\"\nz\n", "a=x;y\na=z\n");
    assert_lines("\xef\xbb\xbf a,\"b \r\n\r\n \t\n#c\rd",
                 "MUSTER_ITEM= a,\"b \nMUSTER_ITEM=#c\nMUSTER_ITEM=d\n");
}

TEST(a_bad_header_is_explained)
{
    assert_rows("Sample Name,n\na,1\n", "s.csv:1: the header's \"Sample Name\" cannot be a variable's name: "
                                        "write it like Sample_Name, or remove the line if it is a title");
    assert_bad("\r\n2nd\r\n",
               "s.csv:2: the header's \"2nd\" cannot be a variable's name: write it like _2nd");
    assert_bad("Samples\nid;n\na;1\n",
               "s.csv:2: \"n\" is in column 2, which the header on line 1 does not name");
    assert_bad("a,b,a\n", "s.csv:1: two columns are named \"a\": rename one of them");
    assert_bad("MUSTER_INDEX\n1\n", "s.csv:1: names like MUSTER_INDEX are Muster's own");
    assert_bad("a,b\n,\n", "s.csv has no rows");
    assert_bad("", "s.csv has no rows");
    assert_lines("\n \n", "s.csv has no items: write a line for each index");
}

TEST(a_bad_row_is_named_by_its_first_line)
{
    assert_bad("a,b\r\n\"1\r\n2\",3\r\n\r\n4\r\n", "s.csv:5: the row ends before the column \"b\"");
    assert_bad("sep=,\na,b\n1,2,3\n", "s.csv:3: \"3\" is in column 3");
    assert_bad("a,b\n1,2\na,b\n", "s.csv:3: the row repeats the header: remove it");
    assert_bad("a  ,b\n1  ,2\n", "s.csv:2: the spaces around the value of \"a\" may be padding");
    assert_bad("a,b\n1,5\" disk\n", "s.csv:2: a quote is out of place");
    assert_bad("a,b\n1,\"2\n3,4\n", "s.csv:2: a quote is never closed");
    assert_bad("a\n1\nPK\3\4\0", "s.csv:3: this is not plain text");
    assert_bad("\xff\xfen\0\n\0x", "s.csv:2: this is not plain text");
}

TEST(values_and_columns_are_limited)
{
    struct buffer text = {0};
    buffer_printf(&text, "a\n%0*d\n", (int)MOST_VARIABLE_BYTES, 0);
    assert_gives(LISTING_ROWS, text.data, text.length, "s.csv:2: a value is over Linux's limit", false);
    assert_gives(LISTING_LINES, text.data, text.length, "s.csv:2: a value is over Linux's limit", false);
    buffer_clear(&text);
    for (int i = 0; i < 2 * MOST_COLUMNS; i++)
        buffer_printf(&text, "c%d,", i);
    assert_gives(LISTING_ROWS, text.data, text.length, "s.csv:1: there are more than the limit of 4096",
                 false);
    buffer_clear(&text);
}

TEST(a_damaged_sheet_gives_whole_rows_or_an_error)
{
    static const char *const pieces[] = {",", ";", "\t", "\"", "\r", "\n", " ", "sep=", "\xff\xfe"};
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
        struct buffer text = {0};
        buffer_append_text(&text, "id,reads,n,\r\na,\"x,\n\"\"y\",1,\r\n,,,\r\nb,z,2,\r\n");
        for (size_t changes = 1 + mutation_below(3); changes > 0; changes--)
            mutate(&text, pieces, COUNT_OF(pieces));
        char *got = describe(i % 10 ? LISTING_ROWS : LISTING_LINES, text.data, text.length);
        accepted += !starts_with(got, "s.csv");
        got[strcspn(got, "=")] = '\0';
        assert_true(starts_with(got, "s.csv") || is_variable_name(got));
        free(got);
        buffer_clear(&text);
    }
    assert_in_range(accepted, 500, 4500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_rows),
        cmocka_unit_test(values_stay_as_they_are),
        cmocka_unit_test(a_bad_header_is_explained),
        cmocka_unit_test(a_bad_row_is_named_by_its_first_line),
        cmocka_unit_test(values_and_columns_are_limited),
        cmocka_unit_test(a_damaged_sheet_gives_whole_rows_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
