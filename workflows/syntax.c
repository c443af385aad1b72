#include "workflows/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/strlist.h"

#define ALIGN_IT "check the indentation: the keys of one map start in the same column"

/* Slips that libyaml's own words identify. */
static const struct slip {
    const char *words; /* in the problem or its context */
    bool at_opening;   /* the cause is where the construct began, which may be far above */
    const char *fix;
} slips[] = {
    {"escape", false, "\"\\\" starts an escape in double quotes: use 'single quotes', or write \\\\"},
    {"hexdecimal", false, "\"\\\" starts an escape in double quotes: use 'single quotes', or write \\\\"},
    {"quoted scalar", true, "close this quote"},
    {"expected ':'", true, "write \"key: value\", or indent this line further if it continues the one above"},
    {"',' or ']'", true, "close this list with \"]\", and put commas between its items"},
    {"',' or '}'", true, "close this map with \"}\", and put commas between its entries"},
    {"block scalar", false, "after | or >, start the text on the next line; otherwise " QUOTE_IT},
};

struct position position_of_mark(yaml_mark_t mark, int file)
{
    return (struct position){(int)mark.line + 1, (int)mark.column + 1, file};
}

static const struct slip *find_slip(const yaml_parser_t *parser)
{
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (strstr(parser->problem, slips[i].words) ||
            (parser->context && strstr(parser->context, slips[i].words)))
            return &slips[i];
    return NULL;
}

/* The fix for a slip that the characters at `here` give away, or NULL. */
static const char *fix_from_text(const yaml_parser_t *parser, const char *line, const char *here)
{
    if (*here == '\t')
        return "indent with spaces: YAML does not allow tabs here";
    if (*here == '{' && here > line && here[-1] == '$')
        return "inside [ ] or { }, a word with a variable needs quotes: \"${NAME}\"";
    if (starts_with(line, "```"))
        return "remove this Markdown fence";
    if (!starts_with(parser->problem, "mapping values"))
        return NULL;
    if (strchr(line, ':') == here)
        return "check the indentation, and that the key above ends in \": \"";
    return "a value that holds \": \" needs quotes: " QUOTE_IT;
}

/* Pasted text brings no-break spaces, and libyaml may stumble only on the line after one. */
static void advise_on_spaces(struct diagnostics *list, int file, int last)
{
    for (int number = last > 1 ? last - 1 : 1; number <= last; number++) {
        char *line = source_line(&list->files[file], number);
        if (strstr(line, "\xc2\xa0"))
            advise(list, "replace the no-break spaces in line %d by plain ones", number);
        free(line);
    }
}

static void diagnose_encoding(struct diagnostics *list, int file, const yaml_parser_t *parser)
{
    struct position at = source_position(&list->files[file], parser->problem_offset);
    at.file = file;
    diagnose(list, at, "not valid text: %s", parser->problem);
    advise(list, "%s",
           starts_with(parser->problem, "control") ? "remove this character, and save the file as UTF-8"
                                                   : "save the file as UTF-8");
}

void diagnose_syntax(struct diagnostics *list, int file, const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR)
        must(NULL);
    if (parser->error == YAML_READER_ERROR) {
        diagnose_encoding(list, file, parser);
        return;
    }
    struct position at = position_of_mark(parser->problem_mark, file);
    char *line = source_line(&list->files[file], at.line);
    const char *here = line_from_column(line, at.column);
    const char *fix = fix_from_text(parser, line, here);
    const struct slip *slip = fix ? NULL : find_slip(parser);
    if (slip) {
        fix = slip->fix;
        at = slip->at_opening ? position_of_mark(parser->context_mark, file) : at;
    } else if (!*here) {
        fix = fix ? fix : "something above is unfinished: look for an open bracket or quote";
    } else if (!fix) {
        fix = here == line + strspn(line, " ") ? ALIGN_IT : QUOTE_IT;
    }
    diagnose(list, at, "not valid YAML: %s", parser->problem);
    advise(list, "%s", fix);
    advise_on_spaces(list, file, at.line);
    free(line);
}
