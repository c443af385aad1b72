#include "runtime/model/sheet.h"

#include <csv.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/encoding.h"
#include "runtime/model/expand.h"

#define SHOWN 60 /* bytes of a cell, in a message */
#define OR_TITLE ", or remove the line if it is a title"

struct sheet {
    struct items *items;
    size_t *columns;    /* where each name stands, from 0 */
    size_t header_line; /* 0 until the header has ended */
    bool padded;        /* the header has spaces around a name */

    size_t line;     /* the one being read */
    size_t row_line; /* where the row in hand began */
    size_t cells;    /* so far in that row */
    size_t values;   /* of those, the ones beneath a name */
    size_t echoes;   /* of those, the ones that repeat their name */
    bool filled;     /* a cell has more than spaces */
    size_t padding;  /* 1 + the number of a name whose value is padded like the header, or 0 */

    bool failed;
    struct error *error;
};

#define REFUSE(sheet, ...) ((sheet)->failed = true, error_format((sheet)->error, __VA_ARGS__))

static void refuse_name(struct sheet *sheet, const char *name)
{
    char usable[SHOWN + 2];
    snprintf(usable, sizeof usable, "%s%.*s", isdigit((unsigned char)*name) ? "_" : "", SHOWN, name);
    for (char *at = usable; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    REFUSE(sheet, "the header's \"%.*s\" cannot be a variable's name: write it like %s" OR_TITLE, SHOWN, name,
           usable);
}

static void take_name(struct sheet *sheet, const char *cell, size_t length)
{
    struct strings *names = &sheet->items->names;
    size_t start = strspn(cell, BLANKS);
    size_t end = length;
    while (isblank((unsigned char)cell[end - 1]))
        end--;
    sheet->padded |= end - start < length;
    char *name = xstrndup(cell + start, end - start);
    if (!is_variable_name(name))
        refuse_name(sheet, name);
    else if (starts_with(name, OWN_PREFIX))
        REFUSE(sheet, "names like %.*s are Muster's own: rename the column", SHOWN, name);
    else if (strings_contain(names, name))
        REFUSE(sheet, "two columns are named \"%.*s\": rename one of them", SHOWN, name);
    else if (names->count == MOST_COLUMNS)
        REFUSE(sheet, "there are more than the limit of %d columns: remove some", MOST_COLUMNS);
    sheet->columns[names->count] = sheet->cells;
    strings_adopt(names, name);
}

static void take_value(struct sheet *sheet, const char *cell, size_t length)
{
    if (length >= MOST_VARIABLE_BYTES) {
        REFUSE(sheet, VALUE_TOO_LONG);
        return;
    }
    items_add_value(sheet->items, cell, length);
    sheet->echoes += strcmp(cell, sheet->items->names.items[sheet->values++]) == 0;
    if (sheet->padded && length > 0 && (*cell == ' ' || cell[length - 1] == ' '))
        sheet->padding = sheet->values;
}

/* Spreadsheets save columns with no name and no values, which are passed over. */
static void take_cell(void *bytes, size_t length, void *context)
{
    struct sheet *sheet = context;
    const char *cell = bytes;
    if (sheet->failed)
        return;
    bool filled = cell[strspn(cell, BLANKS)] != '\0';
    if (!sheet->header_line) {
        if (filled)
            take_name(sheet, cell, length);
    } else if (sheet->values < sheet->items->names.count && sheet->columns[sheet->values] == sheet->cells) {
        take_value(sheet, cell, length);
    } else if (filled) {
        REFUSE(sheet,
               "\"%.*s\" is in column %zu, which the header on line %zu does not name: name the column, put "
               "quotes around a value that holds a separator, or remove line %zu if it is a title",
               SHOWN, cell, sheet->cells + 1, sheet->header_line, sheet->header_line);
    }
    sheet->filled |= filled;
    sheet->cells++;
}

static void check_row(struct sheet *sheet)
{
    const struct strings *names = &sheet->items->names;
    if (sheet->values < names->count)
        REFUSE(sheet,
               "the row ends before the column \"%.*s\": give it a separator for each one in the header on "
               "line %zu, or remove it",
               SHOWN, names->items[sheet->values], sheet->header_line);
    else if (sheet->echoes == names->count && names->count > 1)
        REFUSE(sheet, "the row repeats the header: remove it");
    else if (sheet->padding)
        REFUSE(sheet,
               "the spaces around the value of \"%.*s\" may be padding, as in the header: remove them, or "
               "to keep them remove the header's",
               SHOWN, names->items[sheet->padding - 1]);
}

static void drop_row(struct sheet *sheet)
{
    struct items *items = sheet->items;
    items->value_count -= sheet->values;
    items->values.length = items->starts[items->value_count];
    items->values.data[items->values.length] = '\0';
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    struct sheet *sheet = context;
    if (sheet->failed)
        return;
    if (sheet->filled && sheet->header_line)
        check_row(sheet);
    else if (sheet->filled)
        sheet->header_line = sheet->row_line;
    else if (sheet->values > 0)
        drop_row(sheet);
    if (sheet->failed)
        return;
    sheet->cells = sheet->values = sheet->echoes = sheet->padding = 0;
    sheet->filled = false;
    sheet->row_line = sheet->line + 1;
}

/* No name holds a separator, so the first one outside quotes is the file's. */
static char find_separator(const char *text)
{
    for (text = strpbrk(text, ",;\t\""); text && *text == '"'; text = strpbrk(text + 1, ",;\t\""))
        if (!(text = strchr(text + 1, '"')))
            break;
    return *(text ? text : ",");
}

/* Excel's way to name the separator is a first line like "sep=;". */
static bool names_separator(const char *text)
{
    return strncasecmp(text, "sep=", 4) == 0 && text[4] && !strchr(LINE_ENDS, text[4]);
}

static int is_never_space(unsigned char byte)
{
    (void)byte;
    return 0;
}

static int is_space(unsigned char byte)
{
    return byte == ' ';
}

/* Whether the header is typed like "a, b, c", which shows that spaces are layout and no part of a value. */
static bool is_spaced(const char *text, char separator)
{
    bool spaced = false;
    for (text += strspn(text, LINE_ENDS); !strchr(LINE_ENDS, *text); text++) {
        if (*text == separator && text[1] != ' ')
            return false;
        spaced |= *text == separator;
    }
    return spaced;
}

/* Line by line, since libcsv does not count them. */
static void feed(struct sheet *sheet, struct csv_parser *parser, const char *text)
{
    for (; *text && !sheet->failed; sheet->line++) {
        size_t length = (size_t)(next_line(text) - text);
        if (csv_parse(parser, text, length, take_cell, end_row, sheet) != length && !sheet->failed)
            REFUSE(sheet,
                   "a quote is out of place: put quotes around the whole value, and double those in it");
        text += length;
    }
    if (!sheet->failed && csv_fini(parser, take_cell, end_row, sheet) != 0)
        REFUSE(sheet, "a quote is never closed: close it, and double any quote within the value");
}

static void *grow_cell(void *cell, size_t size)
{
    return xreallocarray(cell, size, 1);
}

int sheet_parse(const char *text, struct items *items, size_t *line, struct error *error)
{
    struct sheet sheet = {.items = items, .line = 1, .row_line = 1, .error = error};
    sheet.columns = xcalloc(MOST_COLUMNS + 1, sizeof *sheet.columns);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_realloc_func(&parser, grow_cell);
    csv_set_blk_size(&parser, MOST_VARIABLE_BYTES);
    if (names_separator(text)) {
        csv_set_delim(&parser, (unsigned char)text[4]);
        text = next_line(text);
        sheet.line = sheet.row_line = 2;
    } else {
        csv_set_delim(&parser, (unsigned char)find_separator(text));
    }
    csv_set_space_func(&parser, is_spaced(text, (char)csv_get_delim(&parser)) ? is_space : is_never_space);
    feed(&sheet, &parser, text);
    csv_free(&parser);
    free(sheet.columns);
    *line = sheet.row_line;
    return sheet.failed ? -1 : 0;
}
