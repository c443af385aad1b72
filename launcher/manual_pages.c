#include "launcher/manual_pages.h"

#include <stdlib.h>
#include <string.h>

#include "launcher/commands.h"
#include "launcher/options.h"
#include "workflows/settings_bursts.h"

#define MOST_TEMPLATE_BYTES (1 << 20)

/* So that roff takes nothing for a request, and a pasted option or quote is still the ASCII one. */
static void put_text(const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",  ['\n'] = " "};
    if (*text == '.')
        fputs("\\&", stdout);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < COUNT_OF(escapes) && escapes[*at])
            fputs(escapes[*at], stdout);
        else
            putchar(*at);
    }
}

/* Only `text` is escaped. */
static void put(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text);
    fputs(after, stdout);
}

static void put_option(const struct option_spec *option)
{
    put(".TP\n\\fB", option->names, "\\fR");
    if (option->values)
        put(option_takes_word(option) ? " \\fI" : "\\fI", option->values, "\\fR");
    put("\n", option->help, ".\n");
}

static void put_command(const struct command_line *line, void *context)
{
    (void)context;
    put(".SS \"", line->command, "\"\n");
    put("\\fB", line->command, "\\fR ");
    put("", line->usage, "\n.PP\n");
    put("", line->about, "\n");
    for (const struct option_group *group = line->groups; group->options; group++) {
        if (group->title && strcmp(group->title, "Options") != 0)
            put(".PP\n", group->title, ":\n");
        for (const struct option_spec *option = group->options; option->names; option++)
            if (option->help)
                put_option(option);
    }
    put(".PP\nExample:\n.RS\n.EX\n", line->command, " ");
    put("", line->example, "\n.EE\n.RE\n");
}

static void put_providers(const struct key *key)
{
    struct strings names = {0};
    for (enum burst_provider provider = 0; provider < BURST_PROVIDER_COUNT; provider++)
        if (burst_takes_key(provider, key))
            strings_add(&names, burst_provider_name(provider));
    char *text = strings_join(&names, ", ");
    if (names.count < BURST_PROVIDER_COUNT)
        put("Only for ", text, ".\n");
    free(text);
    strings_clear(&names);
}

static void put_choices(const char *choices)
{
    struct strings words = {0};
    strings_split(&words, choices, " ");
    for (size_t i = 0; i < words.count; i++)
        put(i == 0 ? ".br\nValues: \\fB" : ", \\fB", words.items[i], "\\fR");
    puts(".");
    strings_clear(&words);
}

static int put_keys(const struct key_table *table, struct error *error)
{
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        if (!key->otherwise)
            return error_set(error, "the key \"%s\" has no default to show: add one to its row", key->name);
        put(".TP\n\\fB", key->name, "\\fR\n");
        put("", key->help, "\n");
        if (table == &burst_keys)
            put_providers(key);
        if (key->choices)
            put_choices(key->choices);
        put(".br\nDefault: ", key->otherwise, ".\n");
        put(".br\nExample: \\fB", key->name, ": ");
        put("", key->example, "\\fR\n");
    }
    return 0;
}

static int fill_line(const char *line, struct error *error)
{
    static const struct {
        const char *marker;
        const struct key_table *table;
    } tables[] = {{"@TOP_KEYS@", &top_keys},
                  {"@STEP_KEYS@", &step_keys},
                  {"@SETTINGS_KEYS@", &settings_keys},
                  {"@ACCOUNTING_KEYS@", &accounting_keys},
                  {"@BURST_KEYS@", &burst_keys}};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (strcmp(line, tables[i].marker) == 0)
            return put_keys(tables[i].table, error);
    if (strcmp(line, "@SUMMARY@") == 0) {
        for (const struct subcommand *command = commands; command->name; command++) {
            put(".TP 12\n\\fB", command->name, "\\fR\n");
            put("", command->help, ".\n");
        }
    } else if (strcmp(line, "@COMMANDS@") == 0) {
        for (const struct subcommand *command = commands; command->name; command++)
            options_inspect(command->main, put_command, NULL);
    } else if (starts_with(line, ".TH ")) {
        /* With no date, so that a build can be repeated. Words are not split, so that they can be found. */
        printf("%s \"\" \"Muster " PACKAGE_VERSION "\" \"Muster Manual\"\n.nr HY 0\n.nh\n.ds AD l\n.ad l\n",
               line);
    } else if (*line == '@') {
        return error_set(error, "the marker %s is unknown: see fill_line() for those that exist", line);
    } else {
        puts(line);
    }
    return 0;
}

int manual_fill(const char *template, struct error *error)
{
    struct buffer text = {0};
    int result = buffer_read_file(&text, template, MOST_TEMPLATE_BYTES, error);
    for (char *rest = text.data; result == 0 && rest && *rest;)
        result = fill_line(strsep(&rest, "\n"), error);
    buffer_clear(&text);
    return result;
}
