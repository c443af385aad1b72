#include "launcher/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/printable.h"
#include "runtime/base/units.h"

/* One long cell should not push every row's later cells off the screen. */
#define WIDEST_COLUMN 48

const struct option_spec json_option_table[] = {{"--json", NULL, "Print JSON", option_flag, 0}, {0}};

void table_add(struct table *table, const char *cell)
{
    buffer_append(&table->cells, cell, strlen(cell) + 1);
    table->count++;
}

void table_adopt(struct table *table, char *cell)
{
    table_add(table, cell);
    free(cell);
}

void table_printf(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    table_adopt(table, xvasprintf(format, arguments));
    va_end(arguments);
}

void table_extend(struct table *table, char *const *cells)
{
    for (; *cells; cells++)
        table_add(table, *cells);
}

/* Returns the cell after the row's last. */
static const char *print_row(const char *cell, const size_t *widths, size_t columns, struct buffer *line)
{
    for (size_t column = 0; column < columns; column++) {
        size_t width = printable_append(line, cell, ANY_WIDTH);
        size_t gap = column + 1 < columns ? MAX(width, widths[column]) + 2 - width : 0;
        memset(buffer_reserve(line, gap), ' ', gap);
        buffer_commit(line, gap);
        cell += strlen(cell) + 1;
    }
    puts(buffer_text(line));
    buffer_drop(line, line->length);
    return cell;
}

void table_print(const struct table *table, size_t columns)
{
    size_t *widths = xcalloc(columns, sizeof *widths);
    size_t rows = table->count / columns;
    const char *cell = table->cells.data;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            size_t width = printable_width(cell);
            widths[column] = MAX(widths[column], MIN(width, WIDEST_COLUMN));
            cell += strlen(cell) + 1;
        }
    }
    struct buffer line = {0};
    cell = table->cells.data;
    for (size_t row = 0; row < rows; row++)
        cell = print_row(cell, widths, columns, &line);
    buffer_clear(&line);
    free(widths);
}

void table_clear(struct table *table)
{
    buffer_clear(&table->cells);
    table->count = 0;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    printable_append(&line, text, ANY_WIDTH);
    puts(buffer_text(&line));
    buffer_clear(&line);
    free(text);
}

void json_print(json_t *value)
{
    char *text = must(json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)));
    puts(text);
    free(text);
    json_decref(value);
}

json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    if (value)
        return value;
    char *plain = xstrdup(text);
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

json_t *json_texts(const struct strings *texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(list, json_text(texts->items[i]));
    return list;
}

static bool needs_no_escape(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static void put_quoted(const char *text)
{
    putchar_unlocked('"');
    fputs_unlocked(text, stdout);
    putchar_unlocked('"');
}

void json_put_text(const char *before, const char *text)
{
    fputs_unlocked(before, stdout);
    if (!text) {
        fputs_unlocked("null", stdout);
    } else if (needs_no_escape(text)) {
        put_quoted(text);
    } else {
        json_t *value = json_text(text);
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(value);
    }
}

void json_put_number(const char *before, int64_t number)
{
    fputs_unlocked(before, stdout);
    fputs_unlocked(number_format(number).text, stdout);
}

void json_put_idset(const char *before, const struct idset *set)
{
    struct buffer text = {0};
    idset_format(set, &text);
    fputs_unlocked(before, stdout);
    put_quoted(buffer_text(&text));
    buffer_clear(&text);
}
