#include "workflows/variables.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "runtime/model/expand.h"
#include "workflows/bounds.h"

#define TEXT_EXAMPLE "\"some text\""

/* One text whose names are being checked. */
struct use {
    struct draft *draft;
    const struct node *node;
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

static void check_name(const struct node *key, struct diagnostics *list)
{
    if (!is_variable_name(key->text)) {
        diagnose(list, key->at, "\"%s\" cannot be a variable's name", key->text);
        advise(list, "%s",
               strchr(key->text, '=') ? "write NAME: value"
                                      : "use letters, digits and \"_\", with no digit first");
    }
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        if (strcmp(key->text, task_variable_name(variable)) == 0) {
            diagnose(list, key->at, "Muster sets %s itself, for each task", key->text);
            advise(list, "choose another name");
        }
    }
}

void variables_read_params(struct reader *reader, const struct node *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct entry *param = &params->entries[i];
        check_name(param->key, reader->list);
        names_add(&reader->params, param->key->text, i);
        if (param->value->kind == NODE_EMPTY) {
            strings_add(&reader->job->params, param->key->text);
            continue;
        }
        entry_expect(param, NODE_TEXT, TEXT_EXAMPLE, reader->list);
        strings_printf(&reader->job->params, "%s=%s", param->key->text, param->value->text);
    }
}

void variables_require_params(struct reader *reader, const struct node *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct node *key = params->entries[i].key;
        if (!strchr(reader->job->params.items[i], '=')) {
            diagnose(reader->list, key->at, "the parameter \"%s\" has no value", key->text);
            advise(reader->list, "give one here, or with --set %s=VALUE", key->text);
        }
    }
}

void variables_read_env(struct draft *draft, const struct entry *entry)
{
    struct scope *scope = &draft->scope;
    for (size_t i = 0; i < entry->value->count; i++) {
        const struct entry *variable = &entry->value->entries[i];
        check_name(variable->key, draft->list);
        entry_expect(variable, NODE_TEXT, TEXT_EXAMPLE, draft->list);
        size_t slot;
        if (names_find(&scope->names, variable->key->text, &slot)) {
            scope->entries[slot] = *variable;
        } else {
            names_add(&scope->names, variable->key->text, scope->count);
            *ARRAY_PUSH(scope->entries, scope->count) = *variable;
        }
    }
}

static void report_unknown(const struct use *use, const char *name, bool names_itself)
{
    struct reader *reader = use->draft->reader;
    diagnose(reader->list, use->node->at, "unknown variable ${%s}", name);
    blame_step(reader->list, use->draft->step->name);
    if (names_itself) {
        advise(reader->list, "here it means the submitter's %s, which is not set", name);
        return;
    }
    struct suggestion suggestion = {.typed = name};
    names_offer(&reader->params, &suggestion, &reader->comparisons_left);
    names_offer(&use->draft->scope.names, &suggestion, &reader->comparisons_left);
    names_offer(&reader->outer, &suggestion, &reader->comparisons_left);
    if (strcmp(name, "SLURM_ARRAY_TASK_ID") == 0)
        suggestion.best = task_variable_name(VARIABLE_INDEX);
    advise(reader->list, "add it to \"params\" or \"env\", or write $${%s} to keep it as text", name);
    advise_word(reader->list, suggestion.best);
}

/* Gives "" even for an unknown name, so that the rest of the text is checked too. */
static const char *note_name(void *context, const char *name)
{
    const struct use *use = context;
    const struct reader *reader = use->draft->reader;
    size_t entry;
    bool in_scope = names_find(&use->draft->scope.names, name, &entry);
    bool names_itself = in_scope && use->graph && entry == use->entry;
    if (in_scope && !names_itself) {
        if (use->graph)
            graph_add_edge(use->graph, use->entry, entry, use->node->at);
    } else if (!names_find(&reader->params, name, NULL) && !names_find(&reader->outer, name, NULL)) {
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
static void check_length(struct draft *draft, const struct graph *graph, size_t entry, size_t *lengths)
{
    const struct vertex *vertex = &graph->vertices[entry];
    for (size_t i = 0; i < vertex->edge_count && lengths[entry] <= MOST_VARIABLE_BYTES; i++)
        lengths[entry] += lengths[vertex->edges[i].target];
    if (lengths[entry] <= MOST_VARIABLE_BYTES)
        return;
    diagnose(draft->list, draft->scope.entries[entry].value->at,
             "the value of %s is over Linux's limit of %s", vertex->name,
             size_format(MOST_VARIABLE_BYTES).text);
    advise(draft->list, "pass it in a file");
    lengths[entry] = 0;
}

static void finish_env(struct draft *draft)
{
    const struct scope *scope = &draft->scope;
    struct graph graph = {0};
    size_t *lengths = xcalloc(scope->count, sizeof *lengths);
    for (size_t i = 0; i < scope->count; i++) {
        graph_add_vertex(&graph, scope->entries[i].key->text);
        lengths[i] = check_use((struct use){draft, scope->entries[i].value, &graph, i});
    }
    size_t *order = graph_order(&graph, "variables", "write one of them without the next", draft->list);
    for (size_t i = 0; i < scope->count; i++) {
        const struct entry *variable = &scope->entries[order[i]];
        check_length(draft, &graph, order[i], lengths);
        strings_printf(&draft->program->env, "%s=%s", variable->key->text, variable->value->text);
    }
    free(order);
    free(lengths);
    graph_clear(&graph);
}

void variables_finish_step(struct draft *draft)
{
    if (draft->scope.count > 0)
        finish_env(draft);
    for (size_t i = 0; draft->argv && i < draft->argv->count; i++)
        check_use((struct use){.draft = draft, .node = draft->argv->entries[i].value});
    if (draft->workdir)
        check_use((struct use){.draft = draft, .node = draft->workdir});
}

void scope_clear(struct scope *scope)
{
    free(scope->entries);
    names_clear(&scope->names);
    *scope = (struct scope){0};
}
