#include <inttypes.h>
#include <stddef.h>

#include "launcher/commands.h"
#include "launcher/resources.h"
#include "launcher/table.h"
#include "launcher/workflow_file.h"
#include "runtime/model/forecast.h"

#define CELL_WIDTH 30

static char *task_gpus(const struct placed_task *task)
{
    return task->gpus ? xstrdup(task->gpus) : NULL;
}

/* `describe` gives a text to free, or NULL if the task has none. */
typedef char *task_describer(const struct placed_task *task);

static char *placement_cell(const struct layout *layout, task_describer *describe, const char *otherwise)
{
    struct buffer cell = {0};
    for (size_t rank = 0; rank < layout->size; rank++) {
        if (cell.length > CELL_WIDTH) {
            buffer_append_text(&cell, " ...");
            break;
        }
        char *text = describe(&layout->tasks[rank]);
        if (text)
            buffer_printf(&cell, "%s[%s]", rank ? " " : "", text);
        free(text);
    }
    return cell.length ? buffer_take(&cell) : xstrdup(otherwise);
}

static json_t *placement_json(const struct layout *layout, task_describer *describe)
{
    json_t *list = json_array();
    for (size_t rank = 0; rank < layout->size; rank++) {
        char *text = describe(&layout->tasks[rank]);
        json_array_append_new(list, text ? json_text(text) : json_null());
        free(text);
    }
    return list;
}

static char *needs_cell(const struct step *step)
{
    struct buffer cell = {0};
    for (size_t i = 0; i < step->spec->need_count; i++)
        buffer_printf(&cell, "%s%s", i ? ", " : "", step->job->spec.steps[step->spec->needs[i].step].name);
    return cell.length ? buffer_take(&cell) : xstrdup("-");
}

static void print_table(const struct job *job, const struct step_forecast *forecast)
{
    char *heading[] = {"STAGE",   "STEP", "NEEDS", "INDICES",    "TASKS", "CORES",
                       "AT ONCE", "CPUS", "GPUS",  "ON FAILURE", NULL};
    struct strings cells = {0};
    strings_extend(&cells, heading);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const struct step *step = forecast[i].step;
        const struct step_spec *spec = step->spec;
        strings_printf(&cells, "%d", forecast[i].stage);
        strings_add(&cells, spec->name);
        strings_adopt(&cells, needs_cell(step));
        strings_adopt(&cells, idset_brief(&spec->indices, CELL_WIDTH));
        strings_printf(&cells, "%d", step->tasks);
        strings_printf(&cells, "%d", spec->cores);
        strings_printf(&cells, "%" PRId64, forecast[i].at_once);
        strings_adopt(&cells, placement_cell(&forecast[i].layout, placed_task_cpus, "unbound"));
        strings_adopt(&cells, placement_cell(&forecast[i].layout, task_gpus, "-"));
        strings_printf(&cells, "%s (%s)", failure_action_name(spec->on_failure), spec->on_failure_origin);
    }
    table_print(&cells, COUNT_OF(heading) - 1);
    strings_clear(&cells);
}

static json_t *step_json(const struct step_forecast *forecast)
{
    const struct step *step = forecast->step;
    const struct step_spec *spec = step->spec;
    json_t *needs = json_array();
    for (size_t i = 0; i < spec->need_count; i++)
        json_array_append_new(needs, json_text(step->job->spec.steps[spec->needs[i].step].name));
    return json_pack(
        "{so si so so si si sI so so ss so}", "name", json_text(spec->name), "stage", forecast->stage,
        "needs", needs, "indices", json_idset(&spec->indices), "tasks", step->tasks, "cores", spec->cores,
        "at_once", (json_int_t)forecast->at_once, "cpus", placement_json(&forecast->layout, placed_task_cpus),
        "gpus", placement_json(&forecast->layout, task_gpus), "on_failure",
        failure_action_name(spec->on_failure), "on_failure_origin", json_text(spec->on_failure_origin));
}

static void print_json(const struct job *job, const struct step_forecast *forecast)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < job->spec.step_count; i++)
        json_array_append_new(steps, step_json(&forecast[i]));
    json_print(json_pack("{so so}", "name", json_text(job->spec.name), "steps", steps));
}

static int show_plan(struct job_spec *spec, const struct resource_options *resources, bool as_json)
{
    struct machine *machine = resources_machine(resources, spec);
    if (!machine)
        return EXIT_MUSTER;
    struct model *model = model_create();
    model_add_node(model, 0, "localhost", machine);
    struct strings refusal = {0};
    const struct job *job = model_submit(model, 1, spec, &refusal);
    for (size_t i = 0; i < refusal.count; i++)
        say("%s", refusal.items[i]);
    if (job) {
        struct step_forecast *forecast = forecast_create(model, job);
        (as_json ? print_json : print_table)(job, forecast);
        forecast_destroy(forecast, job->spec.step_count);
    }
    strings_clear(&refusal);
    model_destroy(model);
    machine_destroy(machine);
    return job ? 0 : EXIT_MUSTER;
}

int command_plan(char **arguments)
{
    static const struct option_spec format_options[] = {{"--json", NULL, "Print JSON", option_flag, 0}, {0}};
    struct workflow_overrides overrides = {0};
    struct resource_options resources = {0};
    bool as_json = false;
    const struct command_line line = {
        "muster plan", "[OPTIONS] FILE",
        "Checks a workflow, and shows each step's order, placement and failure action. Runs nothing.",
        "sweep.yaml --topology \"package:2 core:16 pu:2\"",
        (struct option_group[]){{"Options", override_option_table, &overrides},
                                {NULL, format_options, &as_json},
                                {"Resources", resource_option_table, &resources},
                                {NULL, topology_option_table, &resources},
                                {0}}};
    const char *path;
    struct job_spec job = {0};
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    int status = options_exit_status(parsed);
    if (parsed == PARSE_GO_ON && workflow_file_load(path, &overrides, &job) == 0)
        status = show_plan(&job, &resources, as_json);
    job_spec_clear(&job);
    overrides_clear(&overrides);
    return status;
}
