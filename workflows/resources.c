#include "workflows/resources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "workflows/bounds.h"
#include "workflows/shape.h"
#include "workflows/values.h"

#define MOST_INDEX_MEMORY (INT64_C(1) << 60)
#define MOST_SIZES 16

void resources_read_max_running(struct draft *draft, const struct entry *entry)
{
    draft->step->max_running = value_number(draft->list, entry, 1, INT64_MAX);
}

void resources_read_cores(struct draft *draft, const struct entry *entry)
{
    struct step_spec *step = draft->step;
    step->cores = (int)value_number(draft->list, entry, 1, MOST_CORES);
    /* A count in `map-by` or `bind-to` must agree with the step's own, but replaces one from `defaults`. */
    step->placement.cpus_per_task = draft->inherited ? 0 : step->cores;
}

void resources_read_gpus(struct draft *draft, const struct entry *entry)
{
    draft->step->placement.gpus_per_task = (int)value_number(draft->list, entry, 0, MOST_CORES);
}

void resources_read_gpu_visibility(struct draft *draft, const struct entry *entry)
{
    draft->step->shares_gpus = value_either(draft->list, entry, "index", "task");
}

/* "PE=N" and "core:N" are other ways to give `cores`. */
static void read_policy(struct draft *draft, const struct yaml_node *value,
                        int (*parse)(struct place_request *request, const char *text, struct error *error))
{
    struct place_request *request = &draft->step->placement;
    struct error error;
    if (parse(request, value->text, &error) < 0) {
        value_refuse(draft->list, value, &error);
    } else if (request->cpu_list || request->rank_file) {
        diagnose(draft->list, value->at, "a step cannot name its cores, since its indices share the node");
        advise(draft->list, "map by an object, such as package or ppr:2:numa");
    } else if (request->cpus_per_task) {
        draft->step->cores = request->cpus_per_task;
    }
}

void resources_read_map_by(struct draft *draft, const struct entry *entry)
{
    read_policy(draft, entry->value, request_map_by);
}

void resources_read_bind_to(struct draft *draft, const struct entry *entry)
{
    read_policy(draft, entry->value, request_bind_to);
}

static int64_t read_size(struct draft *draft, const struct yaml_node *value)
{
    struct error error;
    int64_t bytes = 0;
    if (item_expect_text(value, draft->list) && size_parse(value->text, &bytes, &error) < 0)
        value_refuse(draft->list, value, &error);
    return bytes;
}

/* Returns the first size, and replaces the later ones. */
static int64_t read_sizes(struct draft *draft, const struct entry *entry, struct later_sizes *later)
{
    const struct yaml_node *value = entry->value;
    free(later->bytes);
    *later = (struct later_sizes){0};
    if (value->kind != NODE_LIST)
        return read_size(draft, value);
    if (value->count == 0 || value->count > MOST_SIZES) {
        diagnose(draft->list, value->at, "a list for \"%s\" has from 1 to %d sizes", entry->key->text,
                 MOST_SIZES);
        advise(draft->list, "give the first attempt's and then the retries', as in [16G, 64G]");
        return 0;
    }
    int64_t first = read_size(draft, value->entries->value);
    for (size_t i = 1; i < value->count; i++)
        *ARRAY_PUSH(later->bytes, later->count) = read_size(draft, value->entries[i].value);
    return first;
}

/* It is what is reserved too, unless "memory" follows. */
void resources_read_memory_limit(struct draft *draft, const struct entry *entry)
{
    struct step_spec *step = draft->step;
    step->memory_bytes = step->memory_limit_bytes = read_sizes(draft, entry, &step->later_memory_limits);
    for (size_t i = 0; i < step->later_memory_limits.count; i++)
        *ARRAY_PUSH(step->later_memory.bytes, step->later_memory.count) = step->later_memory_limits.bytes[i];
}

void resources_read_memory(struct draft *draft, const struct entry *entry)
{
    draft->step->memory_bytes = read_sizes(draft, entry, &draft->step->later_memory);
}

static void report_no_pool(struct reader *reader, const struct yaml_node *name)
{
    struct suggestion suggestion = {.typed = name->text};
    names_offer(&reader->pools, &suggestion, &reader->comparisons_left);
    diagnose(reader->list, name->at, "there is no pool of \"%s\" licences", name->text);
    advise(reader->list,
           "add licenses: {%s: COUNT} to ~/.config/muster/config.yaml, or to a file for --config; "
           "a standing instance takes muster config set licenses.%s COUNT",
           name->text, name->text);
    advise_word(reader->list, suggestion.best);
}

static void read_license(struct draft *draft, const struct entry *license)
{
    const char *name = license->key->text;
    int64_t count = value_number(draft->list, license, 1, MOST_LICENSES);
    size_t pool;
    if (!names_find(&draft->reader->pools, name, &pool)) {
        report_no_pool(draft->reader, license->key);
    } else if (count > draft->reader->job->pools[pool].count) {
        diagnose(draft->list, license->value->at, "the pool of \"%s\" licences has only %" PRId64, name,
                 draft->reader->job->pools[pool].count);
        advise(draft->list, "ask for fewer, or enlarge the pool in the settings");
    }
    *ARRAY_PUSH(draft->step->licenses, draft->step->license_count) = (struct licenses){xstrdup(name), count};
}

void resources_read_licenses(struct draft *draft, const struct entry *entry)
{
    for (size_t i = 0; i < entry->value->count; i++)
        if (entry_expect(&entry->value->entries[i], NODE_TEXT, "1", draft->list))
            read_license(draft, &entry->value->entries[i]);
}

static void check_memory(struct draft *draft)
{
    if (draft->step->memory_bytes <= MOST_INDEX_MEMORY / draft->program->tasks)
        return;
    diagnose(draft->list, draft->name->at,
             "all the tasks of step \"%s\" need more memory than the limit of 1024P", draft->step->name);
    advise(draft->list, "lower \"tasks\" or \"memory\"");
}

static void check_batch_share(struct draft *draft, const char *what, int each)
{
    if (each <= MOST_CORES / shape_most_on_a_node(draft))
        return;
    diagnose(draft->list, draft->name->at, "step \"%s\" may need more %s on one node than the limit of %d",
             draft->step->name, what, MOST_CORES);
    advise(draft->list, "lower \"tasks\" or \"%s\", or give more \"nodes\"", what);
}

void resources_check(struct draft *draft)
{
    check_memory(draft);
    if (!draft->step->is_batch)
        return;
    check_batch_share(draft, "cores", draft->step->cores);
    check_batch_share(draft, "gpus", draft->step->placement.gpus_per_task);
}
