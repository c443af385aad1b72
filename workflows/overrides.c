#include "workflows/overrides.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"

#define ON_FAILURE "--on-failure"

/* An option whose argument is NAME=VALUE. */
struct assignment {
    const char *option;
    const char *form;
    const char *noun;    /* what NAME is */
    const char *section; /* where such names are declared */
    const struct names *names;
    int (*apply)(struct reader *reader, size_t position, const char *text, struct error *error);
    bool stored; /* with the job, which may outlive the name */
};

static const char *value_of(const char *text)
{
    const char *equals = strchr(text, '=');
    return equals ? equals + 1 : text;
}

static int set_param(struct reader *reader, size_t position, const char *text, struct error *error)
{
    (void)error;
    text_replace(&reader->job->params.items[position], text);
    return 0;
}

static int set_indices(struct reader *reader, size_t position, const char *text, struct error *error)
{
    struct step_spec *step = &reader->job->steps[position];
    idset_clear(&step->indices);
    reader->drafts[position].picked = true;
    return idset_parse(&step->indices, value_of(text), error);
}

static int set_action(struct reader *reader, size_t position, const char *text, struct error *error)
{
    struct step_spec *step = &reader->job->steps[position];
    text_replace(&step->on_failure_origin, ON_FAILURE);
    return failure_action_parse(value_of(text), &step->on_failure, error);
}

static void report_unknown(struct reader *reader, const struct assignment *kind, const char *text,
                           const char *name)
{
    if (reader->resuming && kind->stored)
        return;
    struct suggestion suggestion = {.typed = name};
    names_offer(kind->names, &suggestion, &reader->comparisons_left);
    diagnose(reader->list, NOWHERE, "%s %s: unknown %s \"%s\"", kind->option, text, kind->noun, name);
    advise(reader->list, "it is not under \"%s\" in %s", kind->section, reader->list->files[0].path);
    advise_word(reader->list, suggestion.best);
}

static void assign(struct reader *reader, const struct assignment *kind, const char *text)
{
    char *name = xstrndup(text, strcspn(text, "="));
    size_t position;
    struct error error;
    if (!strchr(text, '='))
        diagnose(reader->list, NOWHERE, "%s %s: write %s %s", kind->option, text, kind->option, kind->form);
    else if (!names_find(kind->names, name, &position))
        report_unknown(reader, kind, text, name);
    else if (kind->apply(reader, position, text, &error) < 0)
        diagnose(reader->list, NOWHERE, "%s %s: %s", kind->option, text, error.text);
    free(name);
}

static void set_every_action(struct reader *reader, const char *text)
{
    struct error error;
    for (size_t i = 0; i < reader->job->step_count; i++) {
        if (set_action(reader, i, text, &error) < 0) {
            diagnose(reader->list, NOWHERE, ON_FAILURE " %s: %s", text, error.text);
            return;
        }
    }
}

void overrides_apply(struct reader *reader, const struct workflow_overrides *overrides)
{
    const struct assignment param = {"--set",         "NAME=VALUE", "parameter", "params",
                                     &reader->params, set_param,    true};
    const struct assignment indices = {"--indices",    "STEP=SET",  "step", "steps",
                                       &reader->steps, set_indices, true};
    const struct assignment action = {ON_FAILURE, "STEP=ACTION", "step", "steps", &reader->steps, set_action};
    const struct strings *actions = &overrides->on_failure;

    for (size_t i = 0; i < overrides->params.count; i++)
        assign(reader, &param, overrides->params.items[i]);
    for (size_t i = 0; i < overrides->indices.count; i++)
        assign(reader, &indices, overrides->indices.items[i]);
    for (size_t i = 0; i < actions->count; i++)
        if (!strchr(actions->items[i], '='))
            set_every_action(reader, actions->items[i]);
    for (size_t i = 0; i < actions->count; i++)
        if (strchr(actions->items[i], '='))
            assign(reader, &action, actions->items[i]);
}
