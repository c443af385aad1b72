#include "launcher/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "runtime/model/spec.h"

#define HELP_COLUMN 32
#define MOST_VALUES 2

struct match {
    const struct option_group *group;
    const struct option_spec *option;
};

/* Set only within options_inspect(). A command's line lives on its stack, and no argument reaches there. */
static struct inspection {
    command_line_reader *read;
    void *context;
} inspection;

static const char *undashed(const char *word)
{
    return word + (word[0] == '-') + (word[0] == '-' && word[1] == '-');
}

static bool has_name(const struct option_spec *option, const char *name, size_t length)
{
    for (const char *known = option->names; *known; known += strspn(known, ", ")) {
        known = undashed(known);
        size_t known_length = strcspn(known, ",");
        if (known_length == length && strncmp(known, name, length) == 0)
            return true;
        known += known_length;
    }
    return false;
}

static struct match find(const struct command_line *line, const char *name, size_t length)
{
    for (const struct option_group *group = line->groups; group->options; group++)
        for (const struct option_spec *option = group->options; option->names; option++)
            if (has_name(option, name, length))
                return (struct match){group, option};
    return (struct match){0};
}

bool option_takes_word(const struct option_spec *option)
{
    return option->values && (*option->values != '[' || strchr(option->values, ']')[1]);
}

bool option_takes_second(const struct option_spec *option, const char *first)
{
    return option_takes_word(option) && strchr(option->values, ' ') && !strchr(first, '=');
}

static void print_option(const struct option_spec *option)
{
    bool is_apart = option_takes_word(option);
    int width = printf("  %s%s%s", option->names, is_apart ? " " : "", option->values ? option->values : "");
    if (width > HELP_COLUMN - 2) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_help(const struct command_line *line)
{
    printf("Usage: %s %s\n\n%s\n", line->command, line->usage, line->about);
    for (const struct option_group *group = line->groups; group->options; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const struct option_spec *option = group->options; option->names; option++)
            if (option->help)
                print_option(option);
    }
    printf("\nExample:\n  %s %s\n", line->command, line->example);
}

static enum parse_result answer_help(const struct command_line *line)
{
    if (inspection.read)
        inspection.read(line, inspection.context);
    else
        print_help(line);
    return PARSE_ANSWERED;
}

void options_inspect(int (*command)(char **arguments), command_line_reader *read, void *context)
{
    /* It stands for an option of "exec", so a bad value would end that before its help. */
    unsetenv("MPIEXEC_TIMEOUT");
    inspection = (struct inspection){read, context};
    command((char *[]){"--help", NULL});
    inspection = (struct inspection){0};
}

enum parse_result options_refuse(const struct command_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    say("%s (see \"%s --help\")", text, line->command);
    free(text);
    return PARSE_FAILED;
}

static enum parse_result refuse_unknown(const struct command_line *line, const char *word)
{
    struct strings names = {0};
    for (const struct option_group *group = line->groups; group->options; group++)
        for (const struct option_spec *option = group->options; option->names; option++)
            if (option->help)
                strings_split(&names, option->names, ", ");
    char *typed = xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; strlen(typed) > 3 && i < names.count; i++)
        suggestion_offer(&suggestion, names.items[i]);
    if (suggestion.best)
        options_refuse(line, "unknown option %s: did you mean %s?", typed, suggestion.best);
    else
        options_refuse(line, "unknown option %s", typed);
    free(typed);
    strings_clear(&names);
    return PARSE_FAILED;
}

/* Finds the option that `name` starts with, and any value that is attached to it. */
static struct match identify(const struct command_line *line, char *name, size_t *length, char **attached)
{
    *length = strcspn(name, "=");
    *attached = name[*length] ? name + *length + 1 : NULL;
    struct match match = find(line, name, *length);
    if (match.option)
        return match;
    /* A number may follow the name at once, as in -n5. */
    *length = strcspn(name, "0123456789");
    *attached = name + *length;
    return find(line, name, *length);
}

const struct option_spec *options_lookup(const struct command_line *line, char *word, char **attached)
{
    size_t length;
    return identify(line, word + (undashed(word) - word), &length, attached).option;
}

/* Returns whether there were enough. Two may also be written as one word, NAME=VALUE. */
static bool take_values(const struct option_spec *option, char *values[], char ***cursor, char **split)
{
    if (!option_takes_word(option))
        return true;
    if (!values[0] && !(values[0] = **cursor ? *(*cursor)++ : NULL))
        return false;
    if (!strchr(option->values, ' '))
        return true;
    char *equals = strchr(values[0], '=');
    if (equals) {
        values[0] = *split = xstrndup(values[0], (size_t)(equals - values[0]));
        values[1] = equals + 1;
    } else if (**cursor) {
        values[1] = *(*cursor)++;
    }
    return values[1];
}

static enum parse_result parse_one(const struct command_line *line, char ***cursor)
{
    char *word = *(*cursor)++;
    char *name = word + (undashed(word) - word);
    if (strcmp(name, "help") == 0 || strcmp(name, "h") == 0)
        return answer_help(line);
    size_t length;
    char *values[MOST_VALUES] = {0};
    struct match match = identify(line, name, &length, &values[0]);
    if (!match.option)
        return refuse_unknown(line, word);
    int shown = (int)(name - word) + (int)length;
    if (match.option->instead)
        return options_refuse(line, "%.*s is not supported: %s", shown, word, match.option->instead);
    if (values[0] && !match.option->values)
        return options_refuse(line, "%.*s takes no value", shown, word);
    char *split = NULL;
    if (!take_values(match.option, values, cursor, &split))
        return options_refuse(line, "%.*s needs %s", shown, word, match.option->values);
    struct error error;
    int result = match.option->set((char *)match.group->target + match.option->offset, values, &error);
    free(split);
    return result < 0 ? options_refuse(line, "%.*s: %s", shown, word, error.text) : PARSE_GO_ON;
}

enum parse_result options_parse(const struct command_line *line, char ***cursor, bool *saw_dashes)
{
    while (!*saw_dashes && **cursor && (**cursor)[0] == '-' && (**cursor)[1]) {
        if (strcmp(**cursor, "--") == 0) {
            *saw_dashes = true;
            ++*cursor;
            break;
        }
        enum parse_result result = parse_one(line, cursor);
        if (result != PARSE_GO_ON)
            return result;
    }
    return PARSE_GO_ON;
}

enum parse_result options_parse_all(const struct command_line *line, char **arguments, const char **operands,
                                    int least, int most)
{
    bool saw_dashes = false;
    for (int count = 0;; count++) {
        enum parse_result result = options_parse(line, &arguments, &saw_dashes);
        if (result != PARSE_GO_ON)
            return result;
        if (!*arguments)
            return count >= least ? PARSE_GO_ON
                                  : options_refuse(line, "usage: %s %s", line->command, line->usage);
        if (count == most)
            return options_refuse(line, "unexpected argument \"%s\"", *arguments);
        operands[count] = *arguments++;
    }
}

int options_exit_status(enum parse_result result)
{
    return result == PARSE_ANSWERED ? 0 : EXIT_MUSTER;
}

int option_flag(void *field, char *const *values, struct error *error)
{
    (void)values;
    (void)error;
    *(bool *)field = true;
    return 0;
}

int option_text(void *field, char *const *values, struct error *error)
{
    (void)error;
    *(const char **)field = values[0];
    return 0;
}

int option_list(void *field, char *const *values, struct error *error)
{
    (void)error;
    strings_add(field, values[0]);
    return 0;
}

int option_count(void *field, char *const *values, struct error *error)
{
    int64_t count;
    if (number_parse(values[0], 1, MOST_TASKS, &count, error) < 0)
        return -1;
    *(int *)field = (int)count;
    return 0;
}

int option_id(void *field, char *const *values, struct error *error)
{
    return number_parse(values[0], 0, INT64_MAX, field, error);
}

int option_duration(void *field, char *const *values, struct error *error)
{
    return duration_parse(values[0], field, error);
}
