#include "launcher/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* One long cell should not push every row's later cells off the screen. */
#define WIDEST_COLUMN 48

const struct option_spec json_option_table[] = {{"--json", NULL, "Print JSON", option_flag, 0}, {0}};

void table_print(const struct strings *cells, size_t columns)
{
    int *widths = xcalloc(columns, sizeof *widths);
    for (size_t i = 0; i < cells->count; i++)
        widths[i % columns] = MAX(widths[i % columns], (int)strnlen(cells->items[i], WIDEST_COLUMN));
    for (size_t i = 0; i < cells->count; i++) {
        bool is_last = i % columns == columns - 1;
        fputs_unlocked(cells->items[i], stdout);
        for (int width = (int)strlen(cells->items[i]); !is_last && width < widths[i % columns]; width++)
            putchar_unlocked(' ');
        fputs_unlocked(is_last ? "\n" : "  ", stdout);
    }
    free(widths);
}

void json_print(json_t *value)
{
    char *text = must(json_dumps(value, 0));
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

json_t *json_idset(const struct idset *set)
{
    struct buffer text = {0};
    idset_format(set, &text);
    json_t *value = json_stringn_nocheck(buffer_text(&text), text.length);
    buffer_clear(&text);
    return value;
}
