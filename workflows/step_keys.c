/* The keys of a step: a reader for each, and the table. */
#include "workflows/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"
#include "workflows/bounds.h"
#include "workflows/needs.h"
#include "workflows/variables.h"

static void advise_if_variable(struct draft *draft, const struct node *value)
{
    if (strchr(value->text, '$'))
        advise(draft->list, "write the value itself: variables are replaced only in run, env and workdir");
}

static void refuse(struct draft *draft, const struct node *value, const struct error *error)
{
    diagnose_error(draft->list, value->at, error);
    advise_if_variable(draft, value);
}

/* Gives `least` for a bad value. */
static int64_t read_number(struct draft *draft, const struct entry *entry, int64_t least, int64_t most)
{
    struct error error;
    int64_t number = least;
    if (number_parse(entry->value->text, least, most, &number, &error) == 0)
        return number;
    diagnose(draft->list, entry->value->at, "\"%s\" cannot be \"%s\"", entry->key->text, entry->value->text);
    if (most == INT64_MAX)
        advise(draft->list, "use a whole number from %" PRId64 " to 2^63-1", least);
    else
        advise(draft->list, "use a whole number from %" PRId64 " to %" PRId64, least, most);
    advise_if_variable(draft, entry->value);
    return least;
}

static void read_duration(struct draft *draft, const struct node *value, int64_t *ms)
{
    struct error error;
    if (duration_parse(value->text, ms, &error) < 0)
        refuse(draft, value, &error);
}

static bool is_blank(const struct node *node)
{
    return node->kind == NODE_TEXT && !node->text[strspn(node->text, " \t\n")];
}

static void read_run(struct draft *draft, const struct entry *entry)
{
    const struct node *value = entry->value;
    if (value->kind == NODE_LIST ? value->count == 0 || is_blank(value->entries[0].value) : is_blank(value)) {
        diagnose(draft->list, value->at, "the command is empty");
        advise(draft->list, "for a step that does nothing, write run: \"true\"");
    } else if (value->kind == NODE_TEXT) {
        draft->program->script = xstrdup(value->text);
    } else {
        draft->argv = value;
        for (size_t i = 0; i < value->count; i++)
            if (item_expect_text(value->entries[i].value, draft->list))
                strings_add(&draft->program->argv, value->entries[i].value->text);
    }
}

static void read_workdir(struct draft *draft, const struct entry *entry)
{
    const struct node *value = entry->value;
    if (!*value->text) {
        diagnose(draft->list, value->at, "the folder's name is empty");
        advise(draft->list, "write . for the workflow file's folder");
    } else if (*value->text == '~') {
        diagnose(draft->list, value->at, "only a shell reads \"~\" as the home folder");
        advise(draft->list, "write ${HOME} in its place");
    } else {
        draft->workdir = value;
        draft->program->workdir = xstrdup(value->text);
    }
}

static void add_indices(struct draft *draft, const struct node *at, const char *text)
{
    struct reader *reader = draft->reader;
    struct error error;
    if (reader->spelled_ranges > MOST_SPELLED_RANGES)
        return;
    if (idset_parse(&draft->step->indices, text, &error) < 0) {
        refuse(draft, at, &error);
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
static void read_index_list(struct draft *draft, const struct node *items)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < items->count; i++) {
        const struct node *item = items->entries[i].value;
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

static void read_indices(struct draft *draft, const struct entry *entry)
{
    if (entry->value->kind == NODE_LIST)
        read_index_list(draft, entry->value);
    else
        add_indices(draft, entry->value, entry->value->text);
}

static void read_start(struct draft *draft, const struct entry *entry)
{
    draft->start = read_number(draft, entry, 0, INT64_MAX);
}

static void read_count(struct draft *draft, const struct entry *entry)
{
    int64_t beyond_first = read_number(draft, entry, 1, INT64_MAX) - 1;
    if (beyond_first <= INT64_MAX - draft->start) {
        idset_add_range(&draft->step->indices, draft->start, draft->start + beyond_first);
        return;
    }
    diagnose(draft->list, entry->value->at, "the last index would be over the limit of 2^63-1");
    advise(draft->list, "lower \"start\" or \"count\"");
}

static void read_max_running(struct draft *draft, const struct entry *entry)
{
    draft->step->max_running = read_number(draft, entry, 1, INT64_MAX);
}

static void read_tasks(struct draft *draft, const struct entry *entry)
{
    draft->program->tasks = (int)read_number(draft, entry, 1, MOST_TASKS);
}

static void read_cores(struct draft *draft, const struct entry *entry)
{
    struct step_spec *step = draft->step;
    step->cores = (int)read_number(draft, entry, 1, MOST_CORES);
    /* A count in `map-by` or `bind-to` must agree with the step's own, but replaces one from `defaults`. */
    step->placement.cpus_per_task = draft->inherited ? 0 : step->cores;
}

static void read_gpus(struct draft *draft, const struct entry *entry)
{
    draft->step->placement.gpus_per_task = (int)read_number(draft, entry, 0, MOST_CORES);
}

static void read_gpu_visibility(struct draft *draft, const struct entry *entry)
{
    const struct node *value = entry->value;
    draft->step->shares_gpus = strcmp(value->text, "index") == 0;
    if (draft->step->shares_gpus || strcmp(value->text, "task") == 0)
        return;
    diagnose(draft->list, value->at, "\"gpu-visibility\" cannot be \"%s\"", value->text);
    advise(draft->list, "use task or index");
}

/* "PE=N" and "core:N" are other ways to give `cores`. */
static void read_policy(struct draft *draft, const struct node *value,
                        int (*parse)(struct place_request *request, const char *text, struct error *error))
{
    struct place_request *request = &draft->step->placement;
    struct error error;
    if (parse(request, value->text, &error) < 0) {
        refuse(draft, value, &error);
    } else if (request->cpu_list || request->rank_file) {
        diagnose(draft->list, value->at, "a step cannot name its cores, since its indices share the node");
        advise(draft->list, "map by an object, such as package or ppr:2:numa");
    } else if (request->cpus_per_task) {
        draft->step->cores = request->cpus_per_task;
    }
}

static void read_map_by(struct draft *draft, const struct entry *entry)
{
    read_policy(draft, entry->value, request_map_by);
}

static void read_bind_to(struct draft *draft, const struct entry *entry)
{
    read_policy(draft, entry->value, request_bind_to);
}

static void read_timeout(struct draft *draft, const struct entry *entry)
{
    read_duration(draft, entry->value, &draft->step->timeout_ms);
}

static void read_grace(struct draft *draft, const struct entry *entry)
{
    read_duration(draft, entry->value, &draft->step->grace_ms);
}

static void read_on_failure(struct draft *draft, const struct entry *entry)
{
    struct error error;
    if (failure_action_parse(entry->value->text, &draft->step->on_failure, &error) < 0)
        refuse(draft, entry->value, &error);
    free(draft->step->on_failure_origin);
    draft->step->on_failure_origin = xasprintf("%s:%d", draft->list->path, entry->key->at.line);
}

static const struct key rows[] = {
    {"run", NODE_TEXT | NODE_LIST, KEY_REQUIRED, "Each task's command: a shell script, or a list of words.",
     "./solver input.dat", "command commands cmd script shell exec executable entrypoint", read_run},
    {"env", NODE_MAP | NODE_EMPTY, KEY_ADDS, "Variables added to the submitter's environment.",
     "{NAME: value}", "environment export variables vars envvars", variables_read_env},
    {"workdir", NODE_TEXT, 0, "The tasks' folder: relative to the workflow file, and made if missing.",
     "results", "cwd chdir dir directory working-directory working-dir", read_workdir},
    {"needs", NODE_TEXT | NODE_LIST | NODE_MAP | NODE_EMPTY, 0, "The steps that must succeed first.",
     "[prepare]", "depends depends-on dependency dependencies deps after afterok requires", needs_read},
    {"indices", NODE_TEXT | NODE_LIST, KEY_GIVES_INDICES, "The step runs once for each of these numbers.",
     "3,7,20-30:5", "array index range", read_indices},
    {"start", NODE_TEXT, 0, "The first index, for count.", "1", "offset first from", read_start},
    {"count", NODE_TEXT, KEY_GIVES_INDICES, "How many indices there are.", "100",
     "copies replicas completions repeat", read_count},
    {"max-running", NODE_TEXT, 0, "The most indices that run at once.", "8",
     "max-parallel parallel parallelism concurrency throttle", read_max_running},
    {"tasks", NODE_TEXT, 0, "The tasks of each index, which form one MPI world.", "4",
     "ntasks n np ranks procs nprocs processes", read_tasks},
    {"cores", NODE_TEXT, 0, "The cores reserved for each task.", "2",
     "cpus cpu ncpus threads cpus-per-task cores-per-task", read_cores},
    {"gpus", NODE_TEXT, 0, "The GPUs reserved for each task.", "1", "gpu ngpus gres gpus-per-task",
     read_gpus},
    {"gpu-visibility", NODE_TEXT, 0, "Whether a task sees its own GPUs, or all of its index's.", "index",
     "gpu-bind gpu-affinity", read_gpu_visibility},
    {"map-by", NODE_TEXT, 0, "How an index's tasks are spread over the node.", "ppr:2:package",
     "map mapping distribution", read_map_by},
    {"bind-to", NODE_TEXT, 0, "What each task is bound to.", "none", "bind binding cpu-bind affinity",
     read_bind_to},
    {"timeout", NODE_TEXT, 0, "How long an attempt may run; 0 for no limit.", "1h30m",
     "time time-limit timelimit walltime runtime timeout-minutes duration", read_timeout},
    {"grace", NODE_TEXT, 0, "The time between SIGTERM and SIGKILL.", "10s", "grace-period kill-wait",
     read_grace},
    {"on-failure", NODE_TEXT, 0, "What a failed task kills.", "kill-step",
     "on-error continue-on-error allow-failure fail-fast keep-going kill-on-bad-exit", read_on_failure},
};

_Static_assert(COUNT_OF(rows) <= MOST_KEYS, "struct keyed has a place for every key");

const struct key_table step_keys = {rows, COUNT_OF(rows)};
