#include "launcher/completion_values.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/completion_names.h"
#include "launcher/launch.h"
#include "runtime/base/signals.h"
#include "runtime/topology/request.h"
#include "workflows/settings_bursts.h"

static bool is(const char *word, const char *name)
{
    return word && strcmp(word, name) == 0;
}

static const char *choices_of(const struct key_table *table, const char *name)
{
    const struct key *key = table ? keys_find(table, name) : NULL;
    return key ? key->choices : NULL;
}

/* Of the file or the job that the command was given. */
static void complete_step(struct offers *offers, const struct typed_line *typed, const char *ending)
{
    if (typed->operands[0] && is(typed->usage, "FILE"))
        complete_from_file(offers, typed->operands[0], top_keys.keys[TOP_STEPS].name, ending);
    else if (typed->operands[0])
        complete_job_step(offers, typed->state, typed->operands[0], ending);
}

static void complete_action(struct offers *offers, const struct typed_line *typed)
{
    char *step = offers_pass(offers, '=');
    if (!step)
        complete_step(offers, typed, "=");
    offers_add_choices(offers, choices_of(&step_keys, "on-failure"));
    free(step);
}

static void complete_signal(struct offers *offers)
{
    for (int number = 1; number < SIGRTMIN; number++) {
        struct quantity name = signal_name(number);
        if (starts_with(name.text, "SIG"))
            offers_add(offers, name.text + (starts_with(offers->rest, "SIG") ? 0 : strlen("SIG")), " ", "");
    }
}

static void complete_ranking(struct offers *offers)
{
    for (enum ranking ranking = RANK_SLOT; ranking < RANK_COUNT; ranking++)
        offers_add(offers, ranking_name(ranking), " ", "");
}

/* Those whose placeholder says too little. */
static void complete_by_name(struct offers *offers, const struct typed_line *typed, const char *names)
{
    if (is(names, "--set") && typed->operands[0])
        complete_from_file(offers, typed->operands[0], top_keys.keys[TOP_PARAMS].name, "=");
    else if (is(names, "--license"))
        complete_pool(offers, typed->state, "=");
    else if (is(names, "--node"))
        complete_node(offers, typed->state);
    else if (is(names, "--stdin"))
        offers_add_choices(offers, STDIN_ALL_WORD " " STDIN_NONE_WORD);
    else if (is(names, "--rank-by"))
        complete_ranking(offers);
    else if (is(names, "--map-by") || is(names, "--bind-to"))
        offers_add_choices(offers, choices_of(&step_keys, names + strlen("--")));
    else if (strstr(names, "-hosts"))
        offers->kind = "hosts";
}

void complete_value(struct offers *offers, const struct typed_line *typed, const struct option_spec *option)
{
    const char *values = option->values;
    if (starts_with(values, "FILE"))
        offers->kind = "files";
    else if (starts_with(values, "FOLDER"))
        offers->kind = "folders";
    else if (is(values, "COMMAND"))
        offers->kind = "programs";
    else if (strstr(values, "ACTION"))
        complete_action(offers, starts_with(values, "[STEP=]") ? typed : &(struct typed_line){0});
    else if (starts_with(values, "STEP"))
        complete_step(offers, typed, strchr(values, '=') ? "=" : strchr(values, '/') ? "" : " ");
    else if (is(values, "SIGNAL"))
        complete_signal(offers);
    else if (is(values, "[=0|1]"))
        offers_add_choices(offers, "0 1");
    else
        complete_by_name(offers, typed, option->names);
}

/* The keys beneath a setting, or NULL. */
static const struct key_table *keys_beneath(const char *setting)
{
    const struct key *key = keys_find(&settings_keys, setting);
    const struct key *keys = settings_keys.keys;
    return key == &keys[SETTINGS_DEFAULTS]     ? &step_keys
           : key == &keys[SETTINGS_ACCOUNTING] ? &accounting_keys
           : key == &keys[SETTINGS_BURSTS]     ? &burst_keys
                                               : NULL;
}

static void complete_setting(struct offers *offers, const char *state)
{
    char *setting = offers_pass(offers, '.');
    const struct key_table *table = setting ? keys_beneath(setting) : &settings_keys;
    char *burst = table == &burst_keys ? offers_pass(offers, '.') : NULL;
    if (is(setting, settings_keys.keys[SETTINGS_LICENSES].name)) {
        complete_pool(offers, state, " ");
    } else if (table == &burst_keys && !burst) {
        complete_burst(offers, state, ".");
    } else {
        for (size_t i = 0; table && i < table->count; i++) {
            const struct key *key = &table->keys[i];
            offers_add(offers, key->name, !setting && (key->kinds & NODE_MAP) ? "." : " ", key->help);
        }
    }
    free(burst);
    free(setting);
}

static void complete_config(struct offers *offers, const struct typed_line *typed)
{
    if (typed->operand_count == 0) {
        offers_add_choices(offers, "get set");
    } else if (typed->operand_count == 1) {
        complete_setting(offers, typed->state);
    } else if (typed->operand_count == 2 && is(typed->operands[0], "set")) {
        const char *key = typed->operands[1];
        const char *dot = strrchr(key, '.');
        char *setting = xstrndup(key, strcspn(key, "."));
        offers_add_choices(offers, dot ? choices_of(keys_beneath(setting), dot + 1)
                                       : choices_of(&settings_keys, key));
        free(setting);
    }
}

/* A usage such as "[a|b]" lists its own. */
static void complete_listed(struct offers *offers, const char *usage)
{
    struct strings words = {0};
    strings_split(&words, usage, "[|]");
    for (size_t i = 0; i < words.count; i++)
        offers_add(offers, words.items[i], " ", "");
    strings_clear(&words);
}

void complete_operand(struct offers *offers, const struct typed_line *typed)
{
    const char *usage = typed->usage + (*typed->usage == '[');
    if (starts_with(usage, "PROGRAM"))
        offers->kind = typed->operand_count == 0 ? "programs" : "files";
    else if (starts_with(usage, "get "))
        complete_config(offers, typed);
    else if (typed->operand_count > 0)
        return;
    else if (is(usage, "FILE"))
        offers->kind = "files";
    else if (starts_with(usage, "JOB[/STEP"))
        complete_target(offers, typed->state);
    else if (starts_with(usage, "JOB"))
        complete_job(offers, typed->state);
    else if (is(usage, "IDS"))
        complete_node(offers, typed->state);
    else if (is(usage, "NAME"))
        complete_burst(offers, typed->state, " ");
    else if (strchr(usage, '|'))
        complete_listed(offers, usage);
}
