#include "workflows/variables.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "runtime/model/expand.h"
#include "workflows/bounds.h"
#include "workflows/lists.h"

#define TEXT_EXAMPLE "\"some text\""

/* The variables that one step's `env` sets, and their values' nodes. */
struct scope {
    struct entry *entries;
    size_t count;
    struct names names;
};

/* One text whose names are being checked. */
struct use {
    struct draft *draft;
    const struct scope *scope;
    const struct yaml_node *node;
    struct graph *graph; /* for an `env` value, gathers the other entries that it names; else NULL */
    size_t entry;
};

static void add_outer(struct reader *reader, const char *entry)
{
    char *name = xstrndup(entry, strcspn(entry, "="));
    strings_adopt(&reader->outer_names, name);
    if (!names_find(&reader->outer, name, NULL))
        names_add(&reader->outer, name, 0);
}

void variables_start(struct reader *reader)
{
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++)
        add_outer(reader, task_variable_name(variable));
    add_outer(reader, visibility_variable(VENDOR_NVIDIA));
    for (size_t i = 0; i < reader->job->env.count; i++)
        add_outer(reader, reader->job->env.items[i]);
}

static bool has_item(const struct draft *draft)
{
    return variables_owner(draft, ITEM_VARIABLE) != NULL;
}

static bool has_port(const struct draft *draft)
{
    return (draft->program->tasks > 1 && !draft->step->is_batch) || draft->step->service;
}

static bool has_memory(const struct draft *draft)
{
    return draft->step->memory_bytes > 0;
}

/* Muster's variables that only some steps get. */
static const struct occasional {
    const char *name;
    bool (*is_set)(const struct draft *draft);
    const char *when;
} occasionals[] = {
    {ITEM_VARIABLE, has_item, "with \"each-line\""},
    {"MUSTER_LEADER_ADDRESS", has_port, "for a service, or a step of several tasks"},
    {"MUSTER_PORT", has_port, "for a service, or a step of several tasks"},
    {"MUSTER_MEMORY", has_memory, "with \"memory\" or \"memory-limit\""},
};

static const struct occasional *find_occasional(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(occasionals); i++)
        if (strcmp(name, occasionals[i].name) == 0)
            return &occasionals[i];
    return NULL;
}

static bool is_musters(const char *name)
{
    if (!starts_with(name, OWN_PREFIX))
        return false;
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++)
        if (strcmp(name, task_variable_name(variable)) == 0)
            return true;
    return find_occasional(name) || starts_with(name, OWN_PREFIX "SERVICE_");
}

void variables_check_name(const struct yaml_node *key, struct diagnostics *list)
{
    if (!is_variable_name(key->text)) {
        diagnose(list, key->at, "\"%s\" cannot be a variable's name", key->text);
        advise(list, "%s",
               strchr(key->text, '=') ? "write NAME: value"
                                      : "use letters, digits and \"_\", with no digit first");
    } else if (is_musters(key->text)) {
        diagnose(list, key->at, "Muster sets %s itself, for each task", key->text);
        advise(list, "choose another name");
    }
}

void variables_read_params(struct reader *reader, const struct yaml_node *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct entry *param = &params->entries[i];
        variables_check_name(param->key, reader->list);
        names_add(&reader->params, param->key->text, i);
        if (param->value->kind == NODE_EMPTY) {
            strings_add(&reader->job->params, param->key->text);
            continue;
        }
        entry_expect(param, NODE_TEXT, TEXT_EXAMPLE, reader->list);
        strings_printf(&reader->job->params, "%s=%s", param->key->text, param->value->text);
    }
}

void variables_require_params(struct reader *reader, const struct yaml_node *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct yaml_node *key = params->entries[i].key;
        if (!strchr(reader->job->params.items[i], '=')) {
            diagnose(reader->list, key->at, "the parameter \"%s\" has no value", key->text);
            advise(reader->list, "give one here, or with --set %s=VALUE", key->text);
        }
    }
}

const char *variables_submitted(const struct reader *reader, const char *name)
{
    size_t position;
    if (!names_find(&reader->params, name, &position))
        return env_get(&reader->job->env, name);
    const char *equals = strchr(reader->job->params.items[position], '=');
    return equals ? equals + 1 : NULL;
}

void variables_read_env(struct draft *draft, const struct entry *entry)
{
    if (draft->inherited)
        return;
    for (size_t i = 0; i < entry->value->count; i++) {
        variables_check_name(entry->value->entries[i].key, draft->list);
        entry_expect(&entry->value->entries[i], NODE_TEXT, TEXT_EXAMPLE, draft->list);
    }
    if (draft->trial)
        draft->reader->default_envs[draft->reader->default_env_count++] = entry->value;
    else
        draft->env = entry->value;
}

/* Adds an `env` map, over the entries that have the same names. */
static void scope_add(struct scope *scope, const struct yaml_node *map)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *variable = &map->entries[i];
        size_t slot;
        if (scope->entries && names_find(&scope->names, variable->key->text, &slot)) {
            scope->entries[slot] = *variable;
        } else {
            names_add(&scope->names, variable->key->text, scope->count);
            *ARRAY_PUSH(scope->entries, scope->count) = *variable;
        }
    }
}

static const struct draft *list_owner(const struct draft *draft, size_t number)
{
    return &draft->reader->drafts[draft->step->list_steps[number]];
}

const struct draft *variables_owner(const struct draft *draft, const char *name)
{
    for (size_t i = draft->step->list_step_count; i-- > 0;)
        if (lists_give(list_owner(draft, i), name))
            return list_owner(draft, i);
    return NULL;
}

const struct draft *variables_possible_owner(const struct draft *draft, const char *name)
{
    if (starts_with(name, OWN_PREFIX) || names_find(&draft->reader->params, name, NULL))
        return NULL;
    for (size_t i = draft->step->list_step_count; i-- > 0;)
        if (!list_owner(draft, i)->columns && list_owner(draft, i)->step->list.kind != LISTING_LINES)
            return list_owner(draft, i);
    return NULL;
}

/* Whether a task has it before the step's `env` is added. */
static bool is_given(const struct draft *draft, const char *name)
{
    const struct reader *reader = draft->reader;
    const struct occasional *occasional = find_occasional(name);
    size_t service;
    if (occasional)
        return occasional->is_set(draft);
    if (names_find(&reader->services, name, &service))
        return reader->drafts[service].needed_by == draft;
    return names_find(&reader->params, name, NULL) || names_find(&reader->outer, name, NULL) ||
           variables_owner(draft, name) || variables_possible_owner(draft, name);
}

static const char *guess_name(const struct use *use, const char *name)
{
    struct reader *reader = use->draft->reader;
    struct suggestion suggestion = {.typed = name};
    if (strcmp(name, "SLURM_ARRAY_TASK_ID") == 0)
        return task_variable_name(VARIABLE_INDEX);
    for (size_t i = 0; i < use->draft->step->list_step_count; i++)
        if (list_owner(use->draft, i)->columns)
            names_offer(&list_owner(use->draft, i)->columns->names, &suggestion, &reader->comparisons_left);
    names_offer(&reader->params, &suggestion, &reader->comparisons_left);
    names_offer(&use->scope->names, &suggestion, &reader->comparisons_left);
    names_offer(&reader->services, &suggestion, &reader->comparisons_left);
    names_offer(&reader->outer, &suggestion, &reader->comparisons_left);
    return suggestion.best;
}

static void report_unknown(const struct use *use, const char *name, bool names_itself)
{
    struct reader *reader = use->draft->reader;
    diagnose(reader->list, use->node->at, "unknown variable ${%s}", name);
    blame_step(reader->list, use->draft->step->name);
    const struct occasional *occasional = find_occasional(name);
    size_t service;
    if (names_itself) {
        advise(reader->list, "here it means the submitter's %s, which is not set", name);
    } else if (occasional) {
        advise(reader->list, "Muster sets it only %s", occasional->when);
    } else if (names_find(&reader->services, name, &service)) {
        advise(reader->list, "add \"%s\" to this step's needs", reader->job->steps[service].name);
    } else {
        advise(reader->list, "add it to \"params\" or \"env\", or write $${%s} to keep it as text", name);
        advise_word(reader->list, guess_name(use, name));
    }
}

/* Gives "" even for an unknown name, so that the rest of the text is checked too. */
static const char *note_name(void *context, const char *name)
{
    const struct use *use = context;
    size_t entry;
    bool in_scope = names_find(&use->scope->names, name, &entry);
    bool names_itself = in_scope && use->graph && entry == use->entry;
    if (in_scope && !names_itself) {
        if (use->graph)
            graph_add_edge(use->graph, use->entry, entry, use->node->at);
    } else if (!is_given(use->draft, name)) {
        report_unknown(use, name, names_itself);
    }
    return "";
}

/* Returns the length of the text without its variables. */
static size_t check_use(struct use use)
{
    struct buffer rest = {0};
    struct error error;
    expand(use.node->text, note_name, &use, &rest, &error);
    size_t length = rest.length;
    buffer_clear(&rest);
    return length;
}

/* Adds to an entry's length those of the entries that it names, since such values can double at each link. */
static void check_length(struct draft *draft, const struct scope *scope, const struct graph *graph,
                         size_t entry, size_t *lengths)
{
    const struct vertex *vertex = &graph->vertices[entry];
    for (size_t i = 0; i < vertex->edge_count && lengths[entry] <= MOST_VARIABLE_BYTES; i++)
        lengths[entry] += lengths[vertex->edges[i].target];
    if (lengths[entry] <= MOST_VARIABLE_BYTES)
        return;
    diagnose(draft->list, scope->entries[entry].value->at, "the value of %s is over Linux's limit of %s",
             vertex->name, size_format(MOST_VARIABLE_BYTES).text);
    advise(draft->list, "pass it in a file");
    lengths[entry] = 0;
}

static void check_clash(struct draft *draft, const struct yaml_node *key)
{
    const struct draft *owner = variables_owner(draft, key->text);
    if (!owner || is_musters(key->text))
        return;
    diagnose(draft->list, key->at, "\"%s\" is set both by \"env\" and by \"%s\" (line %d)", key->text,
             owner->indices->key->text, owner->indices->key->at.line);
    advise(draft->list, "rename one of them");
}

static void finish_env(struct draft *draft, const struct scope *scope)
{
    struct graph graph = {0};
    size_t *lengths = xcalloc(scope->count, sizeof *lengths);
    for (size_t i = 0; i < scope->count; i++) {
        graph_add_vertex(&graph, scope->entries[i].key->text);
        check_clash(draft, scope->entries[i].key);
        lengths[i] = check_use((struct use){draft, scope, scope->entries[i].value, &graph, i});
    }
    size_t *order = graph_order(&graph, "variables", "write one of them without the next", draft->list);
    for (size_t i = 0; i < scope->count; i++) {
        const struct entry *variable = &scope->entries[order[i]];
        check_length(draft, scope, &graph, order[i], lengths);
        strings_printf(&draft->program->env, "%s=%s", variable->key->text, variable->value->text);
    }
    free(order);
    free(lengths);
    graph_clear(&graph);
}

/* A script is left to its shell, so only a list's words are checked. */
static void check_command(struct draft *draft, const struct scope *scope, const struct yaml_node *command)
{
    for (size_t i = 0; command && i < command->count; i++)
        check_use((struct use){draft, scope, command->entries[i].value});
}

void variables_finish_step(struct draft *draft)
{
    struct scope scope = {0};
    for (size_t i = 0; i < draft->reader->default_env_count; i++)
        scope_add(&scope, draft->reader->default_envs[i]);
    if (draft->env)
        scope_add(&scope, draft->env);
    if (scope.count > 0)
        finish_env(draft, &scope);
    check_command(draft, &scope, draft->command);
    check_command(draft, &scope, draft->ready);
    const struct yaml_node *paths[] = {draft->workdir, draft->outputs[0], draft->outputs[1]};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            check_use((struct use){draft, &scope, paths[i]});
    free(scope.entries);
    names_clear(&scope.names);
}
