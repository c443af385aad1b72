#include "runtime/model/clashes.h"

#include <inttypes.h>

#include "runtime/base/hash.h"
#include "runtime/model/expand.h"
#include "runtime/model/lists.h"

struct use {
    uint64_t path;
    int64_t index;
};

struct scope {
    const struct job_spec *job;
    struct strings variables;
};

static const char *look_up(void *context, const char *name)
{
    const struct scope *scope = context;
    const char *value = env_get(&scope->variables, name);
    return value ? value : env_get(&scope->job->params, name);
}

static int by_path(const void *left, const void *right)
{
    const struct use *a = left;
    const struct use *b = right;
    return a->path != b->path ? (a->path > b->path ? 1 : -1) : (a->index > b->index) - (a->index < b->index);
}

/* Returns whether the name is known here, and is that of a plain file. */
static bool name_file(const struct step *step, const char *file, int64_t index, struct buffer *path)
{
    const char *workdir = step->spec->programs->workdir;
    struct scope scope = {&step->job->spec};
    struct error ignored;
    lists_variables(step, index, &scope.variables);
    bool is_known = !workdir || *file == '/' || expand(workdir, look_up, &scope, path, &ignored) == 0;
    buffer_append_text(path, path->length ? "/" : "");
    size_t start = path->length;
    is_known = is_known && expand(file, look_up, &scope, path, &ignored) == 0;
    strings_clear(&scope.variables);
    return is_known && !starts_with(buffer_text(path) + start, "/dev/");
}

static int check_file(const struct step *step, const struct step_spec *lister, const char *file,
                      struct error *error)
{
    struct use *uses = NULL;
    size_t count = 0;
    struct buffer path = {0};
    for (int64_t index = IDSET_NONE;
         (index = idset_next(&step->indices, index)) != IDSET_NONE && name_file(step, file, index, &path);
         buffer_clear(&path))
        *ARRAY_PUSH(uses, count) = (struct use){hash_bytes(HASH_START, path.data, path.length), index};
    buffer_clear(&path);
    if (count > 1)
        qsort(uses, count, sizeof *uses, by_path);
    int result = 0;
    for (size_t i = 1; i < count && result == 0; i++) {
        if (uses[i].path != uses[i - 1].path)
            continue;
        name_file(step, file, uses[i].index, &path);
        result = error_set(error,
                           "indices %" PRId64 " and %" PRId64
                           " would both write to %s: mend the list and resume with --redo %s, or put "
                           "${MUSTER_INDEX} in the name",
                           uses[i - 1].index, uses[i].index, buffer_text(&path), lister->name);
    }
    buffer_clear(&path);
    free(uses);
    return result;
}

int clashes_check(const struct step *step, struct error *error)
{
    const struct step_spec *lister = NULL;
    for (size_t i = 0; i < step->spec->list_step_count && !lister; i++) {
        const struct step_spec *source = &step->job->spec.steps[step->spec->list_steps[i]];
        lister = source->list.items.choice_count == 0 ? source : NULL;
    }
    for (int which = 0; lister && which < 2; which++)
        if (step->spec->stdio.files[which] &&
            check_file(step, lister, step->spec->stdio.files[which], error) < 0)
            return -1;
    return 0;
}
