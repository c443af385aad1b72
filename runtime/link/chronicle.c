#include "runtime/link/chronicle.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"

void stay_transfer(struct wire *wire, struct stay *stay)
{
    wire_int64(wire, &stay->run);
    WIRE_BOUNDED(wire, stay->joined_ms, LATEST_CALENDAR_MS);
    WIRE_BOUNDED(wire, stay->left_ms, LATEST_CALENDAR_MS);
    WIRE_BOUNDED(wire, stay->cores, INT_MAX);
    wire_int64(wire, &stay->node);
    wire_text(wire, &stay->host);
    wire_text(wire, &stay->group);
    wire_bool(wire, &stay->was_lost);
    wire_check(wire, stay->host && stay->group);
}

void stay_clear(struct stay *stay)
{
    free(stay->host);
    free(stay->group);
}

char *needs_format(const struct step_spec *step)
{
    struct buffer text = {0};
    for (size_t i = 0; i < step->need_count; i++) {
        buffer_append_text(&text, i > 0 ? " " : "");
        buffer_append_number(&text, step->needs[i].step);
        buffer_append_text(&text, ":");
        buffer_append_text(&text, need_kind_name(step->needs[i].kind));
    }
    return buffer_take(&text);
}

bool chronicle_add_needs(struct chronicle *chronicle, int step, const char *text)
{
    while (*text) {
        char *name;
        long needed = strtol(text, &name, 10);
        if (needed < 0 || needed >= INT_MAX || *name++ != ':')
            return false;
        enum need_kind kind = 0;
        while (kind < NEED_COUNT && !starts_with(name, need_kind_name(kind)))
            kind++;
        if (kind == NEED_COUNT)
            return false;
        *ARRAY_PUSH(chronicle->dependencies, chronicle->dependency_count) =
            (struct dependency){step, {(int)needed, kind}};
        text = name + strlen(need_kind_name(kind));
    }
    return true;
}

void chronicle_transfer(struct wire *wire, struct chronicle *chronicle)
{
    WIRE_BOUNDED(wire, chronicle->read_ms, LATEST_CALENDAR_MS);
    WIRE_ARRAY(wire, chronicle->runs, chronicle->run_count);
    for (size_t i = 0; i < chronicle->run_count; i++) {
        wire_int64(wire, &chronicle->runs[i].run);
        WIRE_BOUNDED(wire, chronicle->runs[i].started_ms, LATEST_CALENDAR_MS);
        WIRE_BOUNDED(wire, chronicle->runs[i].ended_ms, LATEST_CALENDAR_MS);
    }
    WIRE_ARRAY(wire, chronicle->stays, chronicle->stay_count);
    for (size_t i = 0; i < chronicle->stay_count; i++)
        stay_transfer(wire, &chronicle->stays[i]);
    WIRE_ARRAY(wire, chronicle->dependencies, chronicle->dependency_count);
    for (size_t i = 0; i < chronicle->dependency_count; i++) {
        struct dependency *dependency = &chronicle->dependencies[i];
        WIRE_BOUNDED(wire, dependency->step, INT_MAX);
        WIRE_BOUNDED(wire, dependency->need.step, INT_MAX);
        WIRE_BOUNDED(wire, dependency->need.kind, NEED_COUNT);
    }
}

void chronicle_clear(struct chronicle *chronicle)
{
    for (size_t i = 0; i < chronicle->stay_count; i++)
        stay_clear(&chronicle->stays[i]);
    free(chronicle->runs);
    free(chronicle->stays);
    free(chronicle->dependencies);
    *chronicle = (struct chronicle){0};
}
