#include "workflows/outputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"
#include "runtime/model/expand.h"
#include "workflows/values.h"
#include "workflows/variables.h"

#define TRIED_INDICES 64
/* Roughly in bytes handled, for all steps together. */
#define MOST_WORK ((size_t)16 << 20)
#define WORK_FOR_A_TRIAL 128

/* One index, whose paths are being worked out. */
struct trial {
    struct draft *draft;
    int64_t index;
    struct strings env;  /* the lists' variables, and the step's own */
    struct buffer value; /* the last one that was made up */
};

static void read_output(struct draft *draft, const struct entry *entry, int stream)
{
    if (!value_is_path(draft->list, entry))
        return;
    draft->step->stdio.files[stream] = xstrdup(entry->value->text);
    if (strcmp(entry->value->text, "/dev/null") != 0)
        draft->outputs[stream] = entry->value;
}

void outputs_read_stdout(struct draft *draft, const struct entry *entry)
{
    read_output(draft, entry, 0);
}

void outputs_read_stderr(struct draft *draft, const struct entry *entry)
{
    read_output(draft, entry, 1);
}

static bool afford(struct reader *reader, size_t work)
{
    reader->output_work += work;
    return reader->output_work <= MOST_WORK;
}

static bool is_variable(const char *name, enum task_variable variable)
{
    return strcmp(name, task_variable_name(variable)) == 0;
}

/* A value that is known only later stands as a text that differs wherever the value could. */
static const char *make_up(struct trial *trial, const char *name)
{
    const struct draft *draft = trial->draft;
    const struct draft *owner = variables_owner(draft, name);
    owner = owner ? owner : variables_possible_owner(draft, name);
    buffer_clear(&trial->value);
    if (is_variable(name, VARIABLE_INDEX))
        buffer_append_number(&trial->value, trial->index);
    else if (is_variable(name, VARIABLE_STEP))
        buffer_append_text(&trial->value, draft->step->name);
    else if (is_variable(name, VARIABLE_JOB) || is_variable(name, VARIABLE_ATTEMPT) ||
             is_variable(name, VARIABLE_RANK))
        buffer_printf(&trial->value, "${%s}", name);
    else if (owner || starts_with(name, OWN_PREFIX) || strcmp(name, visibility_variable(VENDOR_NVIDIA)) == 0)
        buffer_printf(&trial->value, "<%s of %s/%" PRId64 ">", name, (owner ? owner : draft)->step->name,
                      trial->index);
    else
        return variables_submitted(draft->reader, name);
    return buffer_text(&trial->value);
}

static const char *look_up(void *context, const char *name)
{
    struct trial *trial = context;
    const char *value = env_get(&trial->env, name);
    value = value ? value : make_up(trial, name);
    return value && afford(trial->draft->reader, strlen(value) + trial->env.count) ? value : NULL;
}

/* To free, or NULL if it cannot be worked out. */
static char *evaluate(struct trial *trial, const char *text)
{
    struct buffer out = {0};
    struct error error;
    if (afford(trial->draft->reader, strlen(text) + trial->env.count) &&
        expand(text, look_up, trial, &out, &error) == 0)
        return buffer_take(&out);
    buffer_clear(&out);
    return NULL;
}

static bool gather_variables(struct trial *trial)
{
    struct reader *reader = trial->draft->reader;
    const struct step_spec *step = trial->draft->step;
    for (size_t i = 0; i < step->list_step_count; i++) {
        const struct list_spec *list = &reader->job->steps[step->list_steps[i]].list;
        size_t width = list->items.names.count;
        if (trial->index < list->start || !afford(reader, width * (width + trial->env.count)))
            return false;
        items_variables(&list->items, trial->index - list->start, &trial->env);
        /* A later list from a file may replace any of them. */
        if (list->kind == LISTING_ROWS)
            strings_clear(&trial->env);
    }
    for (size_t i = 0; i < step->programs->env.count; i++) {
        const char *entry = step->programs->env.items[i];
        char *value = evaluate(trial, strchr(entry, '=') + 1);
        if (!value)
            return false;
        env_set(&trial->env, entry, value);
        free(value);
    }
    return true;
}

/* Drops what cannot change the meaning of an absolute path: "." and repeated slashes. */
static void tidy(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (starts_with(in, "/./"))
            in++;
        else if (!starts_with(in, "//"))
            *out++ = *in;
    }
    *out = '\0';
}

/* `text` worked out beneath `folder`, to free, or NULL. */
static char *resolve(struct trial *trial, const char *folder, const char *text)
{
    char *relative = folder ? evaluate(trial, text) : NULL;
    char *path = relative ? path_join(folder, relative) : NULL;
    free(relative);
    if (path)
        tidy(path);
    return path;
}

/* Takes `path`. Returns false if another index has it. */
static bool claim(struct trial *trial, const struct yaml_node *written, char *path)
{
    struct reader *reader = trial->draft->reader;
    char *writer = xasprintf("%s/%" PRId64, trial->draft->step->name, trial->index);
    size_t first;
    if (!names_find(&reader->outputs, path, &first)) {
        names_add(&reader->outputs, path, reader->output_writers.count);
        strings_adopt(&reader->output_paths, path);
        strings_adopt(&reader->output_writers, writer);
        return true;
    }
    const char *other = reader->output_writers.items[first];
    bool alone = strcmp(other, writer) == 0 || strcmp(path, "/dev/null") == 0;
    if (!alone) {
        bool same_step = strncmp(other, writer, strcspn(writer, "/") + 1) == 0;
        diagnose(reader->list, written->at, "%s and %s would both write %s", other, writer, path);
        advise(reader->list, "put ${%s} in the path",
               task_variable_name(same_step ? VARIABLE_INDEX : VARIABLE_STEP));
    }
    free(writer);
    free(path);
    return alone;
}

/* Returns whether further indices are worth trying. */
static bool try_index(struct draft *draft, int64_t index)
{
    struct trial trial = {.draft = draft, .index = index};
    bool fine = afford(draft->reader, WORK_FOR_A_TRIAL) && gather_variables(&trial);
    char *folder =
        fine ? resolve(&trial, draft->reader->job->folder, draft->workdir ? draft->workdir->text : ".")
             : NULL;
    for (size_t i = 0; fine && i < COUNT_OF(draft->outputs); i++) {
        if (!draft->outputs[i])
            continue;
        char *path = resolve(&trial, folder, draft->outputs[i]->text);
        fine = path && claim(&trial, draft->outputs[i], path);
    }
    free(folder);
    strings_clear(&trial.env);
    buffer_clear(&trial.value);
    return fine;
}

void outputs_check(struct draft *draft)
{
    const struct step_spec *step = draft->step;
    if (!draft->outputs[0] && !draft->outputs[1])
        return;
    if (idset_is_empty(&step->indices)) {
        /* A file will give them, and must be taken to give several. */
        bool awaited = step->list.kind != LISTING_NONE || step->indices_from != NO_STEP;
        if (awaited && step->list.start < INT64_MAX && try_index(draft, step->list.start))
            try_index(draft, step->list.start + 1);
        return;
    }
    int64_t index = idset_next(&step->indices, IDSET_NONE);
    for (int i = 0; i < TRIED_INDICES && index != IDSET_NONE && try_index(draft, index); i++)
        index = idset_next(&step->indices, index);
}
