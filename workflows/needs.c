#include "workflows/needs.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"

static void report_unknown(struct draft *draft, const struct node *name)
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

static void add_need(struct draft *draft, const struct node *name)
{
    struct reader *reader = draft->reader;
    size_t needed;
    if (!names_find(&reader->steps, name->text, &needed)) {
        report_unknown(draft, name);
        return;
    }
    /* A need in `defaults` is for all the other steps. */
    if (draft->trial || (draft->inherited && needed == draft->position))
        return;
    if (reader->needed_by[needed] == draft->position + 1)
        return;
    reader->needed_by[needed] = draft->position + 1;
    ARRAY_PUSH(draft->step->needs, draft->step->need_count)->step = (int)needed;
    graph_add_edge(&reader->needs, draft->position, needed, name->at);
}

static void check_condition(struct draft *draft, const struct entry *need)
{
    if (entry_expect(need, NODE_TEXT, "success", draft->list) && strcmp(need->value->text, "success") != 0) {
        diagnose(draft->list, need->value->at, "\"%s\" is not a kind of need", need->value->text);
        advise(draft->list, "use success");
    }
}

void needs_read(struct draft *draft, const struct entry *entry)
{
    const struct node *value = entry->value;
    if (value->kind == NODE_TEXT)
        add_need(draft, value);
    for (size_t i = 0; i < value->count; i++) {
        const struct entry *need = &value->entries[i];
        if (need->key) {
            add_need(draft, need->key);
            check_condition(draft, need);
        } else if (item_expect_text(need->value, draft->list)) {
            add_need(draft, need->value);
        }
    }
}

void needs_check(struct reader *reader)
{
    free(graph_order(&reader->needs, "needs", "none of these steps could start: remove one of the needs",
                     reader->list));
}
