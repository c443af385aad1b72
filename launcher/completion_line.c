#include "launcher/completion_line.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/completion_values.h"
#include "launcher/shell_words.h"

/* A shell takes no keys while it waits, so an instance that does not answer is given up. */
#define PATIENCE_SECONDS 3
#define OPTIONS_FIRST "[OPTIONS]"

struct completion {
    char **next; /* the words that have not been read, up to `last` */
    char **last; /* the one being typed */
    struct typed_line typed;
    bool saw_dashes;
    struct offers offers;
};

static bool is_launch(const struct completion *completion)
{
    return starts_with(completion->typed.usage, "PROGRAM");
}

static bool takes_options(const struct completion *completion)
{
    return !completion->saw_dashes && !(is_launch(completion) && completion->typed.operand_count > 0);
}

/* Returns whether the word being typed is one of the option's values. */
static bool pass_option(struct completion *completion, const struct command_line *line, char *word)
{
    char *value;
    const struct option_spec *option = options_lookup(line, word, &value);
    if (!option || !option_takes_word(option))
        return false;
    if (!value && completion->next == completion->last) {
        complete_value(&completion->offers, &completion->typed, option);
        return true;
    }
    value = value ? value : *completion->next++;
    if (strcmp(option->names, "--state") == 0)
        completion->typed.state = value;
    return option_takes_second(option, value) && completion->next++ == completion->last;
}

static void pass_operand(struct completion *completion, const char *word)
{
    struct typed_line *typed = &completion->typed;
    if (!completion->saw_dashes && strcmp(word, "--") == 0)
        completion->saw_dashes = true;
    else if (!completion->saw_dashes && is_launch(completion) && strcmp(word, ":") == 0)
        typed->operand_count = 0;
    else if (typed->operand_count++ < COUNT_OF(typed->operands))
        typed->operands[typed->operand_count - 1] = word;
}

static void offer_options(struct offers *offers, const struct command_line *line)
{
    for (const struct option_group *group = line->groups; group->options; group++) {
        for (const struct option_spec *option = group->options; option->names; option++) {
            struct strings names = {0};
            strings_split(&names, option->names, ", ");
            for (size_t i = 0; option->help && i < names.count; i++)
                offers_add(offers, names.items[i], " ", option->help);
            strings_clear(&names);
        }
    }
    offers_add(offers, "--help", " ", "Describe this command");
}

/* An option is accepted with one dash or two, so one that matches nothing as typed is tried with the other.
 */
static void complete_option(struct completion *completion, const struct command_line *line)
{
    struct offers *offers = &completion->offers;
    char *value;
    const struct option_spec *option = options_lookup(line, *completion->last, &value);
    if (option && option->values && value && value[-1] == '=') {
        offers->rest = value;
        complete_value(offers, &completion->typed, option);
        return;
    }
    offer_options(offers, line);
    if (offers->lines.length == 0 && starts_with(offers->word, "--")) {
        offers->rest++;
        offer_options(offers, line);
    }
}

static void complete_arguments(const struct command_line *line, void *context)
{
    struct completion *completion = context;
    const char *usage = line->usage + (starts_with(line->usage, OPTIONS_FIRST) ? strlen(OPTIONS_FIRST) : 0);
    completion->typed.usage = usage + (*usage == ' ');
    while (completion->next < completion->last) {
        char *word = *completion->next++;
        if (!takes_options(completion) || word[0] != '-' || !word[1] || strcmp(word, "--") == 0)
            pass_operand(completion, word);
        else if (pass_option(completion, line, word))
            return;
    }
    if (takes_options(completion) && (**completion->last == '-' || !*completion->typed.usage))
        complete_option(completion, line);
    else
        complete_operand(&completion->offers, &completion->typed);
}

static void offer_commands(struct offers *offers)
{
    for (const struct subcommand *command = commands; command->name; command++)
        offers_add(offers, command->name, " ", command->help);
    if (*offers->word)
        offers_add_choices(offers, "help --help --version");
}

static void complete_words(struct completion *completion, const char *program)
{
    if (commands_is_mpirun(program)) {
        options_inspect(command_mpirun, complete_arguments, completion);
        return;
    }
    completion->next += completion->next + 1 == completion->last && strcmp(*completion->next, "help") == 0;
    if (completion->next == completion->last) {
        offer_commands(&completion->offers);
        return;
    }
    const struct subcommand *command = commands_find(*completion->next++);
    if (command)
        options_inspect(command->main, complete_arguments, completion);
}

static void give_up(int number)
{
    (void)number;
    _exit(EXIT_MUSTER);
}

void completion_answer(const char *text)
{
    signal(SIGALRM, give_up);
    alarm(PATIENCE_SECONDS);
    struct strings words = {0};
    shell_words_split(&words, text);
    char **last = &words.items[words.count - 1];
    struct completion completion = {words.items + 1, last, .offers = {"words", *last, *last}};
    if (words.count > 1)
        complete_words(&completion, words.items[0]);
    offers_finish(&completion.offers);
    strings_clear(&words);
}
