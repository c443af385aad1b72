#include "workflows/needs.h"

#include <string.h>

#include "runtime/base/suggest.h"

/* The kind depends on whether the step is a service, which may not have been read yet. */
#define UNSTATED NEED_COUNT

static void report_unknown(struct draft *draft, const struct yaml_node *name)
{
    struct suggestion suggestion = {.typed = name->text};
    diagnose(draft->list, name->at, "unknown step \"%s\"", name->text);
    if (strpbrk(name->text, ", ")) {
        advise(draft->list, "write several steps as a list: [a, b]");
        return;
    }
    names_offer(&draft->reader->steps, &suggestion, &draft->reader->comparisons_left);
    advise(draft->list, "name one of the keys of \"steps\"");
    advise_word(draft->list, suggestion.best);
}

static void add_need(struct draft *draft, const struct yaml_node *name, enum need_kind kind)
{
    struct reader *reader = draft->reader;
    size_t needed;
    /* Settings are also checked with no workflow, whose steps they may name. */
    if (!reader->job->step_count)
        return;
    if (!names_find(&reader->steps, name->text, &needed)) {
        report_unknown(draft, name);
        return;
    }
    /* A need in `defaults` is for all the other steps. */
    if (draft->trial || (draft->inherited && needed == draft->position))
        return;
    if (reader->drafts[needed].needed_by == draft)
        return;
    reader->drafts[needed].needed_by = draft;
    *ARRAY_PUSH(draft->step->needs, draft->step->need_count) = (struct need){(int)needed, kind};
    graph_add_edge(&reader->needs, draft->position, needed, name->at);
}

static enum need_kind read_kind(struct draft *draft, const struct entry *need)
{
    if (!entry_expect(need, NODE_TEXT | NODE_EMPTY, "success", draft->list) ||
        need->value->kind == NODE_EMPTY)
        return UNSTATED;
    for (enum need_kind kind = 0; kind < NEED_COUNT; kind++)
        if (strcmp(need->value->text, need_kind_name(kind)) == 0)
            return kind;
    diagnose(draft->list, need->value->at, "\"%s\" is not a kind of need", need->value->text);
    advise(draft->list, "use success, each, failure, always or ready");
    return UNSTATED;
}

void needs_read(struct draft *draft, const struct entry *entry)
{
    const struct yaml_node *value = entry->value;
    if (value->kind == NODE_TEXT)
        add_need(draft, value, UNSTATED);
    for (size_t i = 0; i < value->count; i++) {
        const struct entry *need = &value->entries[i];
        if (need->key)
            add_need(draft, need->key, read_kind(draft, need));
        else if (item_expect_text(need->value, draft->list))
            add_need(draft, need->value, UNSTATED);
        else if (need->value->kind == NODE_MAP)
            advise(draft->list, "to give kinds, make the whole of it a map: {a: each, b: success}");
    }
}

size_t *needs_order(struct reader *reader)
{
    return graph_order(&reader->needs, "needs", "none of these steps could start: remove one of the needs",
                       reader->list);
}

struct position needs_position(const struct draft *draft, size_t need)
{
    return draft->reader->needs.vertices[draft->position].edges[need].at;
}

void needs_finish(struct draft *draft)
{
    for (size_t i = 0; i < draft->step->need_count; i++) {
        struct need *need = &draft->step->needs[i];
        struct draft *needed = &draft->reader->drafts[need->step];
        const char *name = needed->step->name;
        needed->needed_by = draft;
        if (need->kind == UNSTATED) {
            need->kind = needed->step->service ? NEED_READY : NEED_SUCCESS;
        } else if (needed->step->service && need->kind != NEED_READY) {
            diagnose(draft->list, needs_position(draft, i), "the service \"%s\" cannot be needed with \"%s\"",
                     name, need_kind_name(need->kind));
            advise(draft->list, "use ready: a service ends only after the steps that need it");
        } else if (!needed->step->service && need->kind == NEED_READY) {
            diagnose(draft->list, needs_position(draft, i), "\"%s\" is not a service, so it is never ready",
                     name);
            advise(draft->list, "use success, or give that step service: true");
        }
    }
}
