#include "runtime/model/items.h"

#include <stdlib.h>
#include <string.h>

void items_add_value(struct items *items, const char *value, size_t length)
{
    *ARRAY_PUSH(items->starts, items->value_count) = (uint32_t)items->values.length;
    buffer_append(&items->values, value, length);
    buffer_append(&items->values, "", 1);
}

int64_t items_count(const struct items *items)
{
    if (items->choice_count == 0)
        return items->names.count ? (int64_t)(items->value_count / items->names.count) : 0;
    int64_t count = 1;
    for (size_t i = 0; i < items->choice_count; i++)
        count *= items->choices[i];
    return count;
}

void items_variables(const struct items *items, int64_t position, struct strings *env)
{
    size_t width = items->names.count;
    size_t first = items->value_count;
    for (size_t name = width; name-- > 0;) {
        size_t value = (size_t)position * width + name;
        if (items->choice_count > 0) {
            first -= (size_t)items->choices[name];
            value = first + (size_t)(position % items->choices[name]);
            position /= items->choices[name];
        }
        if (value < items->value_count)
            env_set(env, items->names.items[name], items->values.data + items->starts[value]);
    }
}

void items_transfer(struct wire *wire, struct items *items)
{
    wire_strings(wire, &items->names);
    WIRE_ARRAY(wire, items->choices, items->choice_count);
    wire_check(wire, items->choice_count == 0 || items->choice_count == items->names.count);
    for (size_t i = 0; i < items->choice_count; i++) {
        wire_int64(wire, &items->choices[i]);
        wire_check(wire, items->choices[i] > 0);
    }
    wire_buffer(wire, &items->values);
    for (size_t at = 0; wire_is_reading(wire) && at < items->values.length;
         at += strlen(items->values.data + at) + 1)
        *ARRAY_PUSH(items->starts, items->value_count) = (uint32_t)at;
}

void items_clear(struct items *items)
{
    strings_clear(&items->names);
    free(items->choices);
    buffer_clear(&items->values);
    free(items->starts);
    *items = (struct items){0};
}
