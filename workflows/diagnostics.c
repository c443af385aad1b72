#include "workflows/diagnostics.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How much of a long line is quoted, in characters on each side of the caret. */
#define QUOTED_SIDE 80

static int compare(struct position a, struct position b)
{
    if (a.file != b.file)
        return a.file - b.file;
    return a.line != b.line ? a.line - b.line : a.column - b.column;
}

static void diagnostic_clear(struct diagnostic *item)
{
    free(item->problem);
    free(item->step);
    free(item->fix);
}

static bool is_known(const struct diagnostics *list, struct position at, const char *problem)
{
    for (size_t i = 0; i < list->count; i++)
        if (compare(list->items[i].at, at) == 0 && strcmp(list->items[i].problem, problem) == 0)
            return true;
    return false;
}

static void insert(struct diagnostics *list, struct position at, const char *problem)
{
    size_t slot = list->count;
    while (slot > 0 && compare(list->items[slot - 1].at, at) > 0)
        slot--;
    if (list->count == MOST_DIAGNOSTICS) {
        list->overflowed = true;
        if (slot == list->count)
            return;
        diagnostic_clear(&list->items[--list->count]);
    }
    list->newest = &list->items[slot];
    memmove(list->newest + 1, list->newest, (list->count++ - slot) * sizeof *list->newest);
    *list->newest = (struct diagnostic){.at = at, .problem = xstrdup(problem)};
}

int diagnostics_add_file(struct diagnostics *list, const char *path, const struct buffer *bytes)
{
    list->files[list->file_count] = (struct source){.path = path, .bytes = bytes};
    return list->file_count++;
}

bool diagnostics_admit(const struct diagnostics *list, struct position at)
{
    return !list->overflowed || compare(at, list->items[MOST_DIAGNOSTICS - 1].at) < 0;
}

void diagnose(struct diagnostics *list, struct position at, const char *format, ...)
{
    list->newest = NULL;
    if (!diagnostics_admit(list, at))
        return;
    struct error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    if (!is_known(list, at, problem.text))
        insert(list, at, problem.text);
}

void diagnose_error(struct diagnostics *list, struct position at, const struct error *error)
{
    /* The last separator, since the problem may quote text that has one. */
    const char *separator = NULL;
    for (const char *found = error->text; (found = strstr(found, ": ")); found++)
        separator = found;
    diagnose(list, at, "%.*s", separator ? (int)(separator - error->text) : INT_MAX, error->text);
    if (separator)
        advise(list, "%s", separator + 2);
}

void advise(struct diagnostics *list, const char *format, ...)
{
    if (!list->newest)
        return;
    free(list->newest->fix);
    va_list arguments;
    va_start(arguments, format);
    list->newest->fix = xvasprintf(format, arguments);
    va_end(arguments);
}

void advise_word(struct diagnostics *list, const char *word)
{
    if (word)
        advise(list, "did you mean \"%s\"?", word);
}

void blame_step(struct diagnostics *list, const char *step)
{
    if (list->newest && step)
        list->newest->step = xasprintf(" in step \"%s\"", step);
}

static void print_part(struct buffer *out, const char *before, const char *text)
{
    if (!text)
        return;
    buffer_append_text(out, before);
    append_printable(out, text, (int)sizeof(struct error));
}

/* Prints the line, and beneath it the caret. */
static void print_quotation(struct source *source, struct position at, struct buffer *out)
{
    char *line = source_line(source, at.line);
    int first = at.column > QUOTED_SIDE ? at.column - QUOTED_SIDE : 1;
    const char *cut = first > 1 ? "..." : "";
    const char *rest = line_from_column(line, at.column);

    size_t start = out->length;
    buffer_printf(out, "%5d |", at.line);
    int margin = (int)(out->length - start);
    buffer_printf(out, "%s%s", *line ? " " : "", cut);
    int indent = (int)strlen(cut) + append_printable(out, line_from_column(line, first), at.column - first);
    append_printable(out, rest, QUOTED_SIDE);
    buffer_append_text(out, *line_from_column(rest, QUOTED_SIDE + 1) ? "...\n" : "\n");
    buffer_printf(out, "%*s %*s^", margin, "|", indent, "");
    free(line);
}

static void print_one(struct diagnostics *list, const struct diagnostic *item, struct buffer *out)
{
    if (item->at.line == 0) {
        print_part(out, "muster: ", item->problem);
        print_part(out, ": ", item->fix);
    } else if (list->files[item->at.file].is_command) {
        print_part(out, "", list->files[item->at.file].path);
        print_part(out, ": ", item->problem);
        print_part(out, "", item->step);
        print_part(out, ": ", item->fix);
    } else {
        print_part(out, "", list->files[item->at.file].path);
        buffer_printf(out, ":%d:%d", item->at.line, item->at.column);
        print_part(out, ": ", item->problem);
        print_part(out, "", item->step);
        buffer_append_text(out, "\n");
        print_quotation(&list->files[item->at.file], item->at, out);
        print_part(out, " ", item->fix);
    }
    buffer_append_text(out, "\n");
}

static void diagnostics_print(struct diagnostics *list, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++)
        print_one(list, &list->items[i], out);
    if (list->overflowed)
        buffer_printf(out, "muster: there are more errors; these are the first %d\n", MOST_DIAGNOSTICS);
}

void diagnostics_clear(struct diagnostics *list)
{
    for (size_t i = 0; i < list->count; i++)
        diagnostic_clear(&list->items[i]);
    for (int i = 0; i < list->file_count; i++)
        source_clear(&list->files[i]);
    *list = (struct diagnostics){0};
}

int diagnostics_finish(struct diagnostics *list, struct buffer *out)
{
    int result = list->count ? -1 : 0;
    diagnostics_print(list, out);
    diagnostics_clear(list);
    return result;
}
