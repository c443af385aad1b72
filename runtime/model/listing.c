#include "runtime/model/listing.h"

#include <string.h>

#include "runtime/base/encoding.h"
#include "runtime/model/sheet.h"

static int parse_lines(const char *text, struct items *items, size_t *line, struct error *error)
{
    strings_add(&items->names, ITEM_VARIABLE);
    for (*line = 1; *text; text = next_line(text), ++*line) {
        size_t length = strcspn(text, LINE_ENDS);
        if (length >= MOST_VARIABLE_BYTES)
            return error_set(error, VALUE_TOO_LONG);
        if (strspn(text, BLANKS) < length)
            items_add_value(items, text, length);
    }
    return 0;
}

static int refuse_bytes(const char *text, size_t *line, struct error *error)
{
    for (*line = 1; text[strcspn(text, LINE_ENDS)]; text = next_line(text))
        ++*line;
    return error_set(error, "this is not plain text: save the file as CSV or text, in UTF-8");
}

static int parse_text(enum listing_kind kind, const struct decoded *file, struct items *items, size_t *line,
                      struct error *error)
{
    if (file->flawed || strlen(file->text) < file->length)
        return refuse_bytes(file->text, line, error);
    buffer_reserve(&items->values, file->length + 1);
    return (kind == LISTING_ROWS ? sheet_parse : parse_lines)(file->text, items, line, error);
}

int listing_parse(enum listing_kind kind, const char *path, const struct buffer *text, struct items *items,
                  struct error *error)
{
    struct decoded file = text_decode(text, text->length);
    size_t line;
    int result = parse_text(kind, &file, items, &line, error);
    if (result < 0)
        error_format(error, "%s:%zu: %s", path, line, error->text);
    else if (items->value_count == 0)
        result = error_set(error, "%s has no %s", path,
                           kind == LISTING_ROWS ? "rows: write a header, and beneath it a row for each index"
                                                : "items: write a line for each index");
    if (result < 0)
        items_clear(items);
    buffer_clear(&file.converted);
    return result;
}
