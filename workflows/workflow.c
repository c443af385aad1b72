#include "workflows/workflow.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "workflows/bounds.h"
#include "workflows/keys.h"
#include "workflows/overrides.h"
#include "workflows/settings.h"
#include "workflows/steps.h"
#include "workflows/values.h"
#include "workflows/variables.h"

#define FILE_START ((struct position){1, 1})

static char *name_from_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name = xstrdup(slash ? slash + 1 : path);
    char *dot = strrchr(name, '.');
    if (dot && dot > name && (strcmp(dot, ".yaml") == 0 || strcmp(dot, ".yml") == 0))
        *dot = '\0';
    return name;
}

static void read_name(struct reader *reader, const struct entry *entry)
{
    if (!entry) {
        reader->job->name = name_from_path(reader->list->files[0].path);
        return;
    }
    if (value_is_name(reader->list, entry->value, "a job"))
        reader->job->name = xstrdup(entry->value->text);
}

/* A workflow that comes through a pipe has no folder of its own, and takes the working one. */
static void find_folder(struct reader *reader)
{
    const char *path = reader->list->files[0].path;
    struct stat status;
    bool piped = strcmp(path, "/dev/stdin") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
    char *copy = xstrdup(path);
    reader->job->folder = realpath(piped ? "." : dirname(copy), NULL);
    if (!reader->job->folder)
        diagnose(reader->list, NOWHERE, "cannot find the folder of %s: %s", path, strerror(errno));
    free(copy);
}

static void report_no_steps(struct reader *reader, struct position at, const char *problem)
{
    diagnose(reader->list, at, "%s", problem);
    advise(reader->list, "start with steps: %s", top_keys.keys[TOP_STEPS].example);
}

static void read_sections(struct reader *reader, const struct yaml_node *root,
                          const struct workflow_overrides *overrides)
{
    struct keyed top = {0};
    keys_match(&top_keys, root, NULL, &top, reader->list);
    const struct entry *params = top.entries[TOP_PARAMS];
    const struct entry *defaults = top.entries[TOP_DEFAULTS];
    const struct entry *steps = top.entries[TOP_STEPS];

    read_name(reader, top.entries[TOP_NAME]);
    if (params)
        variables_read_params(reader, params->value);
    if (!steps) {
        if (!top.meant[TOP_STEPS])
            report_no_steps(reader, root->at, "the workflow has no \"steps\"");
        return;
    }
    if (defaults)
        reader->defaults[reader->default_count++] = defaults->value;
    if (steps_read(reader, steps->value) < 0)
        return;
    overrides_apply(reader, overrides);
    steps_finish(reader);
    if (params)
        variables_require_params(reader, params->value);
}

static void read_job(struct reader *reader, const struct workflow_overrides *overrides)
{
    const struct yaml_node *root = reader->document.root;
    variables_start(reader);
    find_folder(reader);
    if (!root)
        report_no_steps(reader, FILE_START, "the workflow is empty");
    else if (root->kind == NODE_MAP)
        read_sections(reader, root, overrides);
    else if (root->kind != NODE_BROKEN)
        report_no_steps(reader, root->at, "this is not a workflow, which is a map with the key \"steps\"");
}

int workflow_parse(const char *path, const struct buffer *text, const struct workflow_overrides *overrides,
                   char *const *env, struct job_spec *job, struct buffer *report)
{
    struct diagnostics list = {0};
    struct settings_files settings = {0};
    struct reader reader = {
        .job = job, .list = &list, .resuming = overrides->resuming, .comparisons_left = MOST_COMPARISONS};
    strings_extend(&job->env, env);
    if (document_parse(&reader.document, path, text, &list) == 0 &&
        (overrides->settings ? settings_reread(&settings, &reader, &overrides->settings->layers)
                             : settings_read(&settings, &reader, overrides->config)) == 0)
        read_job(&reader, overrides);
    reader_clear(&reader);

    int result = diagnostics_finish(&list, report);
    settings_files_clear(&settings);
    if (result < 0)
        job_spec_clear(job);
    return result;
}

/* A workflow may have a "#!" line too. */
static bool is_program(const char *text)
{
    return starts_with(text, "\177ELF") || (starts_with(text, "#!") && !strstr(text, "steps"));
}

int workflow_load(const char *path, const struct workflow_overrides *overrides, char *const *env,
                  struct job_spec *job, struct buffer *report)
{
    struct buffer text = {0};
    struct error error;
    int result = buffer_read_file(&text, path, MOST_FILE_BYTES, &error);
    if (result == 0) {
        result = workflow_parse(path, &text, overrides, env, job, report);
    } else {
        buffer_append_text(report, "muster: ");
        append_printable(report, error.text, (int)sizeof error.text);
        buffer_append_text(
            report, overrides->resuming ? "; a job is resumed from its file, so put that back\n" : "\n");
    }
    if (result < 0 && is_program(buffer_text(&text)))
        buffer_append_text(report,
                           "muster: that file is a program or a script: launch it with \"muster exec\", or "
                           "name it in a step's \"run\", with any #SBATCH options as the step's keys\n");
    buffer_clear(&text);
    return result;
}
