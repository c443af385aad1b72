#include "workflows/steps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "workflows/bounds.h"
#include "workflows/fingerprint.h"
#include "workflows/inherit.h"
#include "workflows/keys.h"
#include "workflows/lists.h"
#include "workflows/needs.h"
#include "workflows/outputs.h"
#include "workflows/resources.h"
#include "workflows/services.h"
#include "workflows/shape.h"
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

/* What the steps inherit. */
struct defaults {
    struct keyed all;
    struct keyed written; /* in the workflow itself */
};

static void declare_step(struct reader *reader, const struct yaml_node *name)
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

/* The entry whose key has `flag`, or NULL. */
static const struct entry *find_flagged(const struct keyed *keyed, enum key_flag flag)
{
    for (size_t i = 0; (keyed->flags & flag) && i < step_keys.count; i++)
        if (keyed->entries[i] && (step_keys.keys[i].flags & flag))
            return keyed->entries[i];
    return NULL;
}

/* Reports and drops all but the first of the keys that give `what`. */
static void keep_one(struct keyed *keyed, enum key_flag flag, const char *what, struct diagnostics *list)
{
    const struct entry *first = find_flagged(keyed, flag);
    for (size_t i = 0; first && i < step_keys.count; i++) {
        const struct entry *entry = keyed->entries[i];
        if (!entry || entry == first || !(step_keys.keys[i].flags & flag))
            continue;
        diagnose(list, entry->key->at, "\"%s\" and \"%s\" (line %d) both give the %s", entry->key->text,
                 first->key->text, first->key->at.line, what);
        advise(list, "keep one of them");
        keyed->entries[i] = NULL;
    }
}

static void match(const struct yaml_node *map, const char *step, struct keyed *keyed,
                  struct diagnostics *list)
{
    keys_match(&step_keys, map, step, keyed, list);
    keep_one(keyed, KEY_GIVES_COMMAND, "command", list);
    keep_one(keyed, KEY_GIVES_INDICES, "indices", list);
}

/* The keys of `strong`, and those of `weak` that they do not replace. */
static struct keyed overlay(const struct keyed *weak, const struct keyed *strong)
{
    struct keyed both = *strong;
    unsigned replaced = strong->flags & KEY_ALTERNATIVES;
    for (size_t i = 0; i < step_keys.count; i++) {
        if (weak->meant[i] && !strong->entries[i] && !(step_keys.keys[i].flags & replaced)) {
            both.entries[i] = weak->entries[i];
            both.meant[i] = true;
            both.flags |= step_keys.keys[i].flags;
        }
    }
    return both;
}

static void check_keys(const struct draft *draft, const struct keyed *own, const struct keyed *all)
{
    const struct entry *start = own->entries[STEP_START];
    if (!(all->flags & KEY_GIVES_COMMAND)) {
        diagnose(draft->list, draft->name->at, "step \"%s\" has no \"run\"", draft->name->text);
        advise(draft->list, "indent a line like run: %s beneath it", step_keys.keys[STEP_RUN].example);
    }
    if (start && (all->entries[STEP_INDICES] || !(all->flags & KEY_GIVES_INDICES))) {
        diagnose(draft->list, start->key->at, "\"start\" has no effect here");
        advise(draft->list, "use it with \"count\", \"matrix\", \"each-row\" or \"each-line\"");
    }
}

/* Whether the key means anything in this step. If not, it is an error, unless `defaults` gave it. */
static bool applies(const struct draft *draft, const struct keyed *all, size_t place)
{
    const struct yaml_node *key = all->entries[place]->key;
    unsigned flags = draft->trial ? 0 : step_keys.keys[place].flags;
    bool in_batch = (flags & KEY_PLACES) && all->entries[STEP_BATCH];
    bool unserved = (flags & KEY_OF_SERVICE) && !draft->step->service;
    if (in_batch && !draft->inherited) {
        diagnose(draft->list, key->at,
                 "\"%s\" has no effect with \"batch\", whose script places its own tasks", key->text);
        advise(draft->list, "remove it, and give muster exec the placement");
    } else if (unserved && !draft->inherited) {
        diagnose(draft->list, key->at, "\"%s\" has no effect in a step that is not a service", key->text);
        advise(draft->list, "add service: true");
    }
    return !in_batch && !unserved;
}

static void read_keys(struct draft *draft, const struct keyed *own, const struct keyed *all)
{
    draft->indices = find_flagged(all, KEY_GIVES_INDICES);
    for (size_t i = 0; i < step_keys.count; i++) {
        draft->inherited = !own->entries[i];
        if (all->entries[i] && applies(draft, all, i))
            step_keys.keys[i].read(draft, all->entries[i]);
    }
    shape_settle(draft);
}

static struct draft draft_start(struct reader *reader, struct step_spec *step, const struct yaml_node *name)
{
    struct program_spec *program = ARRAY_PUSH(step->programs, step->program_count);
    program->tasks = 1;
    return (struct draft){
        .reader = reader, .list = reader->list, .step = step, .program = program, .name = name};
}

/* Reads a `defaults` map alone, so that even a value that every step replaces is checked. */
static void read_defaults(struct reader *reader, const struct yaml_node *map, struct defaults *defaults)
{
    struct keyed own = {0};
    struct step_spec step = {0};
    struct draft draft = draft_start(reader, &step, map);
    draft.trial = true;
    match(map, NULL, &own, reader->list);
    read_keys(&draft, &own, &own);
    step_spec_clear(&step);
    defaults->all = overlay(&defaults->all, &own);
    if (map->at.file == 0)
        defaults->written = own;
}

void steps_check_defaults(struct reader *reader)
{
    struct defaults defaults = {0};
    for (size_t i = 0; i < reader->default_count; i++)
        read_defaults(reader, reader->defaults[i], &defaults);
}

static void read_step(struct draft *draft, const struct entry *entry, const struct defaults *defaults)
{
    if (!entry_expect(entry, NODE_MAP | NODE_EMPTY, "{run: ./solver input.dat}", draft->list)) {
        if (entry->value->kind != NODE_BROKEN && keys_find(&step_keys, entry->key->text))
            advise(draft->list, "here it is a step's name: indent it beneath the step that it belongs to");
        return;
    }
    struct keyed own = {0};
    match(entry->value, draft->step->name, &own, draft->list);
    struct keyed all = overlay(&defaults->all, &own);
    check_keys(draft, &own, &all);
    read_keys(draft, &own, &all);
    draft->step->is_batch = all.entries[STEP_BATCH] != NULL;
    resources_check(draft);

    struct keyed written = overlay(&defaults->written, &own);
    draft->step->fingerprint = fingerprint_step(&written, defaults->written.entries[STEP_ENV]);
}

int steps_read(struct reader *reader, const struct yaml_node *steps)
{
    if (steps->count == 0) {
        diagnose(reader->list, steps->at, "there are no steps");
        advise(reader->list, "write it like steps: %s", top_keys.keys[TOP_STEPS].example);
    }
    for (size_t i = 0; i < steps->count; i++)
        declare_step(reader, steps->entries[i].key);
    reader->drafts = xcalloc(steps->count, sizeof *reader->drafts);
    for (size_t i = 0; i < steps->count; i++) {
        reader->drafts[i] = draft_start(reader, &reader->job->steps[i], steps->entries[i].key);
        reader->drafts[i].position = i;
    }

    struct defaults defaults = {0};
    for (size_t i = 0; i < reader->default_count; i++) {
        const struct yaml_node *map = reader->defaults[i];
        if (!document_weigh(&reader->document, map->weight * steps->count, map->at, reader->list))
            return -1;
        read_defaults(reader, map, &defaults);
    }
    for (size_t i = 0; i < steps->count; i++)
        read_step(&reader->drafts[i], &steps->entries[i], &defaults);
    return 0;
}

void steps_finish(struct reader *reader)
{
    size_t *order = needs_order(reader);
    for (size_t i = 0; i < reader->job->step_count; i++) {
        struct draft *draft = &reader->drafts[order[i]];
        needs_finish(draft);
        lists_finish(draft);
        inherit(draft);
        services_check(draft);
        variables_finish_step(draft);
        outputs_check(draft);
    }
    free(order);
}
