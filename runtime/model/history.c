#include "runtime/model/history.h"

#include "runtime/base/hash.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void origin_transfer(struct wire *wire, struct origin *origin)
{
    for (int part = 0; part < ORIGIN_COUNT; part++)
        wire_strings(wire, &origin->parts[part]);
    wire_check(wire, origin->parts[ORIGIN_FILE].count == 1);
}

void origin_clear(struct origin *origin)
{
    for (int part = 0; part < ORIGIN_COUNT; part++)
        strings_clear(&origin->parts[part]);
}

void step_history_clear(struct step_history *step)
{
    free(step->name);
    free(step->fingerprint);
    free(step->list_mark);
    idset_clear(&step->done);
    for (size_t i = 0; i < step->tried_count; i++)
        idset_clear(&step->tried[i]);
    free(step->tried);
    buffer_clear(&step->items);
    *step = (struct step_history){0};
}

void history_clear(struct history *history)
{
    for (size_t i = 0; i < history->step_count; i++)
        step_history_clear(&history->steps[i]);
    free(history->steps);
    *history = (struct history){0};
}

/* Rows, and a matrix's first name, can grow without renumbering. Only the first `length` of them count. */
static char *mark_first(const struct list_spec *list, size_t length)
{
    const struct items *items = &list->items;
    bool is_matrix = items->choice_count > 0;
    size_t growing = is_matrix ? (size_t)items->choices[0] : items->value_count;
    struct buffer head = {0};
    buffer_printf(&head, "%d %" PRId64 " %s", (int)list->kind,
                  list->file || items->value_count ? list->start : 0, list->file ? list->file : "");
    for (size_t i = 0; i < items->names.count; i++)
        buffer_printf(&head, " %s=%" PRId64, items->names.items[i],
                      is_matrix && i > 0 ? items->choices[i] : 0);
    uint64_t hash = hash_bytes(HASH_START, head.data, head.length);
    buffer_clear(&head);
    for (size_t i = 0; i < items->value_count; i++) {
        const char *value = items->values.data + items->starts[i];
        if (i < length || i >= growing)
            hash = hash_bytes(hash, value, strlen(value) + 1);
    }
    return xasprintf("%zu:%016" PRIx64, length < growing ? length : growing, hash);
}

char *list_mark(const struct list_spec *list)
{
    return mark_first(list, SIZE_MAX);
}

bool list_extends(const struct list_spec *list, const char *mark)
{
    char *own = mark_first(list, strtoull(mark, NULL, 10));
    bool extends = strcmp(own, mark) == 0;
    free(own);
    return extends;
}
