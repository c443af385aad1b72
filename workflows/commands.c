#include "workflows/commands.h"

#include <string.h>

#include "workflows/values.h"

#define SPACES " \t\n"

static bool is_empty(const struct yaml_node *value)
{
    if (value->kind == NODE_LIST && value->count == 0)
        return true;
    const struct yaml_node *first = value->kind == NODE_LIST ? value->entries[0].value : value;
    return first->kind == NODE_TEXT && !first->text[strspn(first->text, SPACES)];
}

static void read_words(struct draft *draft, const struct yaml_node *items, struct strings *words)
{
    for (size_t i = 0; i < items->count; i++)
        if (item_expect_text(items->entries[i].value, draft->list))
            strings_add(words, items->entries[i].value->text);
}

static void read_command(struct draft *draft, const struct entry *entry, struct program_spec *program)
{
    const struct yaml_node *value = entry->value;
    if (is_empty(value)) {
        diagnose(draft->list, value->at, "the command is empty");
        advise(draft->list, "for a step that does nothing, write %s: \"true\"", entry->key->text);
    } else if (value->kind == NODE_TEXT) {
        program->script = xstrdup(value->text);
    } else {
        read_words(draft, value, &program->argv);
    }
}

void commands_read_run(struct draft *draft, const struct entry *entry)
{
    draft->command = entry->value;
    read_command(draft, entry, draft->program);
}

void commands_read_ready(struct draft *draft, const struct entry *entry)
{
    draft->ready = entry->value;
    read_command(draft, entry, &draft->step->ready);
}

void commands_read_shell(struct draft *draft, const struct entry *entry)
{
    const struct yaml_node *value = entry->value;
    struct strings *shell = &draft->step->shell;
    strings_split(shell, value->text, SPACES);
    read_words(draft, value, shell);
    if (is_empty(value)) {
        diagnose(draft->list, value->at, "the shell is empty");
        advise(draft->list, "write it like shell: bash -euo pipefail");
    } else if (strpbrk(value->text, "'\"\\")) {
        diagnose(draft->list, value->at, "\"shell\" is split at spaces, and takes no quotes or escapes");
        advise(draft->list, "write its words as a list, and the step's command under \"run\"");
    } else if (shell->count > 0 && strcmp(shell->items[shell->count - 1], "-c") == 0) {
        diagnose(draft->list, value->at, "Muster adds \"-c\" and the script to the shell itself");
        advise(draft->list, "remove \"-c\"");
    }
}

void commands_read_workdir(struct draft *draft, const struct entry *entry)
{
    if (!value_is_path(draft->list, entry))
        return;
    draft->workdir = entry->value;
    draft->program->workdir = xstrdup(entry->value->text);
}
