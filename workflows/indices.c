#include "workflows/indices.h"

#include <string.h>

#include "workflows/bounds.h"
#include "workflows/values.h"

static void add_indices(struct draft *draft, const struct yaml_node *at, const char *text)
{
    struct reader *reader = draft->reader;
    struct error error;
    if (reader->spelled_ranges > MOST_SPELLED_RANGES)
        return;
    if (idset_parse(&draft->step->indices, text, &error) < 0) {
        value_refuse(draft->list, at, &error);
        if (strchr(text, '%'))
            advise(draft->list, "leave out \"%%N\", and write max-running: N beside it");
        return;
    }
    size_t ranges = idset_range_count(&draft->step->indices);
    if (ranges > strlen(text))
        reader->spelled_ranges += ranges;
    if (reader->spelled_ranges > MOST_SPELLED_RANGES) {
        diagnose(draft->list, at->at, "overlapping strides make more than the limit of %d ranges",
                 MOST_SPELLED_RANGES);
        advise(draft->list, "give ranges that do not overlap");
    }
}

/* Items are tried alone, for their errors' positions, and added at once, since each addition sorts the set.
 */
static void read_index_list(struct draft *draft, const struct yaml_node *items)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < items->count; i++) {
        const struct yaml_node *item = items->entries[i].value;
        if (!item_expect_text(item, draft->list))
            continue;
        add_indices(draft, item, item->text);
        if (!idset_is_empty(&draft->step->indices))
            buffer_printf(&joined, "%s%s", joined.length ? "," : "", item->text);
        idset_clear(&draft->step->indices);
    }
    if (joined.length > 0 || items->count == 0)
        add_indices(draft, items, buffer_text(&joined));
    buffer_clear(&joined);
}

void indices_read(struct draft *draft, const struct entry *entry)
{
    if (entry->value->kind == NODE_LIST)
        read_index_list(draft, entry->value);
    else
        add_indices(draft, entry->value, entry->value->text);
}

void indices_read_start(struct draft *draft, const struct entry *entry)
{
    draft->step->list.start = value_number(draft->list, entry, 0, INT64_MAX);
}

void indices_number(struct draft *draft, int64_t count, struct position at)
{
    int64_t start = draft->step->list.start;
    if (count - 1 <= INT64_MAX - start) {
        idset_add_range(&draft->step->indices, start, start + (count - 1));
        return;
    }
    diagnose(draft->list, at, "the last index would be over the limit of 2^63-1");
    advise(draft->list, "lower \"start\" or \"count\"");
}

void indices_read_count(struct draft *draft, const struct entry *entry)
{
    indices_number(draft, value_number(draft->list, entry, 1, INT64_MAX), entry->value->at);
}
