#include "workflows/steps.h"

#include <ctype.h>
#include <string.h>

#include "workflows/bounds.h"
#include "workflows/keys.h"
#include "workflows/needs.h"
#include "workflows/variables.h"

/* A name must stand unquoted in JOB/STEP/INDICES and STEP=VALUE, and not look like an option. */
static bool is_step_name(const char *name)
{
    if (!*name || strchr("-.", *name) || strlen(name) > MOST_NAME_BYTES || !is_printable(name))
        return false;
    for (const unsigned char *next = (const unsigned char *)name; *next; next++)
        if (*next < 0x80 && !isalnum(*next) && !strchr("_-.+", *next))
            return false;
    return true;
}

static void declare_step(struct reader *reader, const struct node *name)
{
    if (!is_step_name(name->text)) {
        diagnose(reader->list, name->at, "\"%s\" cannot be a step's name", name->text);
        advise(reader->list, "use up to %d letters, digits and \"_-.+\", with no \"-\" or \".\" first",
               MOST_NAME_BYTES);
    }
    names_add(&reader->steps, name->text, reader->job->step_count);
    graph_add_vertex(&reader->needs, name->text);
    job_spec_add_step(reader->job, name->text);
}

/* The entry that gives the indices, or NULL. Reports and drops any second one. */
static const struct entry *settle_indices(struct keyed *keyed, struct diagnostics *list)
{
    const struct entry *found = NULL;
    for (size_t i = 0; i < step_keys.count; i++) {
        const struct entry *entry = keyed->entries[i];
        if (!entry || !(step_keys.keys[i].flags & KEY_GIVES_INDICES))
            continue;
        if (!found) {
            found = entry;
            continue;
        }
        diagnose(list, entry->key->at, "\"%s\" and \"%s\" (line %d) both give the indices", entry->key->text,
                 found->key->text, found->key->at.line);
        advise(list, "keep one of them");
        keyed->entries[i] = NULL;
    }
    return found;
}

static size_t place_of(const char *key)
{
    return (size_t)(keys_find(&step_keys, key) - step_keys.keys);
}

static void check_start(const struct keyed *own, const struct keyed *defaults, struct diagnostics *list)
{
    const struct entry *start = own->entries[place_of("start")];
    if (!start || own->meant[place_of("count")])
        return;
    if (own->meant[place_of("indices")] || !defaults->meant[place_of("count")]) {
        diagnose(list, start->key->at, "\"start\" has no effect without \"count\"");
        advise(list, "use \"count\" with it, or \"indices\" without it");
    }
}

static void check_required(const struct node *name, const struct keyed *own, const struct keyed *defaults,
                           struct diagnostics *list)
{
    for (size_t i = 0; i < step_keys.count; i++) {
        const struct key *key = &step_keys.keys[i];
        if ((key->flags & KEY_REQUIRED) && !own->meant[i] && !defaults->meant[i]) {
            diagnose(list, name->at, "step \"%s\" has no \"%s\"", name->text, key->name);
            advise(list, "indent a line like %s: %s beneath it", key->name, key->example);
        }
    }
}

static struct draft draft_start(struct reader *reader, struct step_spec *step)
{
    struct program_spec *program = ARRAY_PUSH(step->programs, step->program_count);
    program->tasks = 1;
    return (struct draft){.reader = reader, .list = reader->list, .step = step, .program = program};
}

static void read_keys(struct draft *draft, struct keyed *own, const struct keyed *defaults)
{
    bool has_indices = settle_indices(own, draft->list) != NULL;
    for (size_t i = 0; i < step_keys.count; i++) {
        const struct key *key = &step_keys.keys[i];
        bool replaced = key->flags & KEY_GIVES_INDICES ? has_indices : own->entries[i] != NULL;
        draft->inherited = true;
        if (defaults->entries[i] && (!replaced || (key->flags & KEY_ADDS)))
            key->read(draft, defaults->entries[i]);
        draft->inherited = false;
        if (own->entries[i])
            key->read(draft, own->entries[i]);
    }
}

/* Reads `defaults` alone, so that even a value that every step replaces is checked. */
static void read_defaults(struct reader *reader, const struct node *map, struct keyed *defaults)
{
    struct step_spec step = {0};
    struct draft draft = draft_start(reader, &step);
    draft.trial = true;
    keys_match(&step_keys, map, NULL, defaults, reader->list);
    read_keys(&draft, defaults, &(struct keyed){0});
    scope_clear(&draft.scope);
    step_spec_clear(&step);
}

static void read_step(struct reader *reader, size_t position, const struct entry *entry,
                      const struct keyed *defaults)
{
    if (!entry_expect(entry, NODE_MAP | NODE_EMPTY, "{run: ./solver input.dat}", reader->list)) {
        if (entry->value->kind != NODE_BROKEN && keys_find(&step_keys, entry->key->text))
            advise(reader->list, "here it is a step's name: indent it beneath the step that it belongs to");
        return;
    }
    struct step_spec *step = &reader->job->steps[position];
    struct keyed own = {0};
    keys_match(&step_keys, entry->value, step->name, &own, reader->list);
    check_required(entry->key, &own, defaults, reader->list);
    check_start(&own, defaults, reader->list);

    struct draft draft = draft_start(reader, step);
    draft.position = position;
    read_keys(&draft, &own, defaults);
    variables_finish_step(&draft);
    scope_clear(&draft.scope);
    step->indexed = !idset_is_empty(&step->indices);
    if (!step->indexed)
        idset_add(&step->indices, 0);
}

void steps_read(struct reader *reader, const struct node *steps, const struct node *defaults)
{
    if (steps->count == 0) {
        diagnose(reader->list, steps->at, "there are no steps");
        advise(reader->list, "write it like steps: %s", top_keys.keys[TOP_STEPS].example);
    }
    for (size_t i = 0; i < steps->count; i++)
        declare_step(reader, steps->entries[i].key);
    reader->needed_by = xcalloc(steps->count, sizeof *reader->needed_by);

    struct keyed inherited = {0};
    if (defaults) {
        if (!document_weigh(&reader->document, defaults->weight * steps->count, defaults->at, reader->list))
            return;
        read_defaults(reader, defaults, &inherited);
    }
    for (size_t i = 0; i < steps->count; i++)
        read_step(reader, i, &steps->entries[i], &inherited);
    needs_check(reader);
}
