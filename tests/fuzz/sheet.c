/* A file for each-row and each-line, in any encoding. */
#include <string.h>

#include "runtime/model/expand.h"
#include "runtime/model/listing.h"
#include "tests/fuzz/fuzz.h"

FORM(items, items_clear)

/* With every value quoted, a table can be read in only one way. */
static void require_same_when_quoted(const struct items *items)
{
    struct buffer text = {0};
    size_t columns = items->names.count;
    for (size_t i = 0; i < columns + items->value_count; i++) {
        const char *next =
            i < columns ? items->names.items[i] : items->values.data + items->starts[i - columns];
        buffer_append_text(&text, "\"");
        for (; *next; next++)
            buffer_append(&text, *next == '"' ? "\"\"" : next, *next == '"' ? 2 : 1);
        buffer_append_text(&text, (i + 1) % columns ? "\"," : "\"\n");
    }
    struct items copy = {0};
    struct error error;
    REQUIRE(listing_parse(LISTING_ROWS, "copy", &text, &copy, &error) == 0);
    REQUIRE(copy.names.count == columns && bytes_equal(&copy.values, &items->values));
    items_clear(&copy);
    buffer_clear(&text);
}

static bool read_as(enum listing_kind kind, const struct buffer *input)
{
    struct items items = {0};
    struct error error;
    if (listing_parse(kind, "list", input, &items, &error) < 0) {
        REQUIRE(starts_with(error.text, "list") && items.names.count == 0);
        return false;
    }
    REQUIRE(items_count(&items) > 0 && (size_t)items_count(&items) * items.names.count == items.value_count);
    for (size_t i = 0; i < items.names.count; i++)
        REQUIRE(is_variable_name(items.names.items[i]));
    struct strings env = {0};
    items_variables(&items, items_count(&items) - 1, &env);
    REQUIRE(env.count == items.names.count);
    if (kind == LISTING_ROWS)
        require_same_when_quoted(&items);
    require_round_trip(&items_form, &items);
    strings_clear(&env);
    items_clear(&items);
    return true;
}

static bool run(const struct buffer *input)
{
    read_as(LISTING_LINES, input);
    return read_as(LISTING_ROWS, input);
}

static void sow(void)
{
    seed_examples("samples.csv", "");
    seed_text(ACCEPTED, "\xef\xbb\xbfx\ty\r\n1\t2 3\r\n");
    seed_text(ACCEPTED, "x,y\n\"1,\"\"\n\",\n");
    seed_text(ACCEPTED, "sep=;\nx;y\n1;2\n");
    seed_text(REFUSED, "x,y\n1\n");
    static char utf16[] = "\xff\xfex\0\n\0\x3d\xd8\0\xde";
    seed(ACCEPTED, &(struct buffer){utf16, sizeof utf16 - 1});
}

const struct target sheet_target = {"sheet", run, sow};
