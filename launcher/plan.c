#include <stddef.h>
#include <unistd.h>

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

static const char *needed_name(const struct step *step, size_t need)
{
    return step->job->spec.steps[step->spec->needs[need].step].name;
}

static char *needs_cell(const struct step *step)
{
    struct buffer cell = {0};
    for (size_t i = 0; i < step->spec->need_count; i++) {
        buffer_append_text(&cell, i ? ", " : "");
        buffer_append_text(&cell, needed_name(step, i));
        if (step->spec->needs[i].kind != NEED_SUCCESS)
            buffer_printf(&cell, " (%s)", need_kind_name(step->spec->needs[i].kind));
    }
    return cell.length ? buffer_take(&cell) : xstrdup("-");
}

static char *indices_cell(const struct step *step)
{
    const struct step_spec *spec = step->spec;
    if (step->is_numbered)
        return idset_brief(&step->indices, CELL_WIDTH);
    if (spec->indices_from != NO_STEP)
        return xasprintf("as %s", step->job->spec.steps[spec->indices_from].name);
    return xasprintf("from %s", basename(spec->list.file));
}

static char *nodes_cell(const struct layout *layout)
{
    if (!layout->nodes)
        return xstrdup("-");
    struct buffer cell = {0};
    for (int i = 0; i < layout->node_count; i++) {
        if (cell.length > CELL_WIDTH) {
            buffer_printf(&cell, " ... (%d)", layout->node_count);
            break;
        }
        buffer_printf(&cell, "%s%s", i ? " " : "", layout->nodes[i].host);
    }
    return buffer_take(&cell);
}

/* The node of each task, like its CPUs. */
static json_t *nodes_json(const struct layout *layout)
{
    if (!layout->nodes)
        return json_null();
    json_t *list = json_array();
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_node *node = &layout->nodes[layout->tasks[rank].node];
        json_array_append_new(
            list, json_pack("{sI so}", "id", (json_int_t)node->id, "host", json_text(node->host)));
    }
    return list;
}

static void print_table(const struct job *job, const struct step_forecast *forecast, bool shows_nodes)
{
    struct strings cells = {0};
    strings_extend(&cells,
                   (char *[]){"STAGE", "STEP", "NEEDS", "INDICES", "TASKS", "CORES", "AT ONCE", NULL});
    if (shows_nodes)
        strings_add(&cells, "NODES");
    strings_extend(&cells, (char *[]){"CPUS", "GPUS", "ON FAILURE", NULL});
    size_t columns = cells.count;
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const struct step *step = forecast[i].step;
        const struct step_spec *spec = step->spec;
        strings_add(&cells, number_format(forecast[i].stage).text);
        strings_add(&cells, spec->name);
        strings_adopt(&cells, needs_cell(step));
        strings_adopt(&cells, indices_cell(step));
        strings_add(&cells, number_format(step->tasks).text);
        strings_add(&cells, number_format(spec->cores).text);
        strings_add(&cells, number_format(forecast[i].at_once).text);
        if (shows_nodes)
            strings_adopt(&cells, nodes_cell(&forecast[i].layout));
        strings_adopt(&cells, placement_cell(&forecast[i].layout, placed_task_cpus, "unbound"));
        strings_adopt(&cells, placement_cell(&forecast[i].layout, task_gpus, "-"));
        strings_printf(&cells, "%s (%s)", failure_action_name(spec->on_failure), spec->on_failure_origin);
    }
    table_print(&cells, columns);
    strings_clear(&cells);
}

static json_t *step_json(const struct step_forecast *forecast)
{
    const struct step *step = forecast->step;
    const struct step_spec *spec = step->spec;
    json_t *needs = json_array();
    json_t *kinds = json_array();
    for (size_t i = 0; i < spec->need_count; i++) {
        json_array_append_new(needs, json_text(needed_name(step, i)));
        json_array_append_new(kinds, json_string(need_kind_name(spec->needs[i].kind)));
    }
    return json_pack(
        "{so si so so so si si sI sI so so ss so}", "name", json_text(spec->name), "stage", forecast->stage,
        "needs", needs, "need_kinds", kinds, "indices",
        step->is_numbered ? json_idset(&step->indices) : json_null(), "tasks", step->tasks, "cores",
        spec->cores, "memory_bytes", (json_int_t)spec->memory_bytes, "at_once", (json_int_t)forecast->at_once,
        "cpus", placement_json(&forecast->layout, placed_task_cpus), "gpus",
        placement_json(&forecast->layout, task_gpus), "on_failure", failure_action_name(spec->on_failure),
        "on_failure_origin", json_text(spec->on_failure_origin));
}

static void print_json(const struct job *job, const struct step_forecast *forecast, bool shows_nodes)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < job->spec.step_count; i++) {
        json_t *step = step_json(&forecast[i]);
        if (shows_nodes)
            json_object_set_new(step, "nodes", nodes_json(&forecast[i].layout));
        json_array_append_new(steps, step);
    }
    json_print(json_pack("{so so}", "name", json_text(job->spec.name), "steps", steps));
}

static void put_dot_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text);
    }
}

static void print_dot(const struct job *job, const struct step_forecast *forecast, bool shows_nodes)
{
    (void)shows_nodes;
    puts("digraph workflow {\n  node [shape=box];");
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const struct step *step = forecast[i].step;
        char *indices = indices_cell(step);
        printf("  \"%s\" [label=\"%s", step->spec->name, step->spec->name);
        if (step->spec->indexed) {
            fputs("\\n", stdout);
            put_dot_text(indices);
        }
        printf("\"%s];\n", step->spec->service ? ", shape=ellipse" : "");
        free(indices);
        for (size_t n = 0; n < step->spec->need_count; n++) {
            printf("  \"%s\" -> \"%s\"", needed_name(step, n), step->spec->name);
            if (step->spec->needs[n].kind != NEED_SUCCESS)
                printf(" [label=\"%s\", style=dashed]", need_kind_name(step->spec->needs[n].kind));
            puts(";");
        }
    }
    puts("}");
}

typedef void plan_printer(const struct job *job, const struct step_forecast *forecast, bool shows_nodes);

/* Every host is taken to be like this machine. Says why if it fails. */
static int add_nodes(struct model *model, const struct resource_options *resources,
                     const struct job_spec *spec)
{
    struct allocation allocation = {0};
    struct error error;
    int result = resources_allocation(resources, &allocation, &error);
    if (result < 0)
        say("%s", error.text);
    for (size_t i = 0; i < allocation.host_count && result == 0; i++) {
        const struct allotted_host *host = &allocation.hosts[i];
        struct machine *machine = resources_node_machine(resources, spec, (int)i);
        if (!machine) {
            result = -1;
            break;
        }
        if (host->cores && host->cores < machine_core_count(machine))
            machine_offer(machine, host->cores);
        model_add_node(model, &(struct node_facts){.id = (int64_t)i,
                                                   .host = xstrdup(host->name),
                                                   .group = xstrdup(HOME_GROUP),
                                                   .machine = machine});
    }
    allocation_clear(&allocation);
    return result;
}

static int show_plan(struct job_spec *spec, const struct resource_options *resources, plan_printer *print)
{
    struct model *model = model_create();
    struct strings refusal = {0};
    struct job *job =
        add_nodes(model, resources, spec) < 0 ? NULL : model_submit(model, spec, NULL, &refusal);
    for (size_t i = 0; i < refusal.count; i++)
        say("%s", refusal.items[i]);
    if (job) {
        model_launch(model, job, 1);
        struct step_forecast *forecast = forecast_create(model, job);
        print(job, forecast, model_node(model, 1) != NULL);
        forecast_destroy(forecast, job->spec.step_count);
    }
    strings_clear(&refusal);
    model_destroy(model);
    return job ? 0 : EXIT_MUSTER;
}

int command_plan(char **arguments)
{
    static const struct option_spec dot_option_table[] = {
        {"--dot", NULL, "Print the graph of steps for Graphviz", option_flag, 0}, {0}};
    struct workflow_overrides overrides = {0};
    struct resource_options resources = {0};
    bool as_json = false;
    bool as_dot = false;
    const struct command_line line = {
        "muster plan", "[OPTIONS] FILE",
        "Checks a workflow, and shows each step's order, placement and failure action. Runs nothing.",
        "sweep.yaml --topology \"package:2 core:16 pu:2\"",
        (struct option_group[]){{"Options", override_option_table, &overrides},
                                {NULL, json_option_table, &as_json},
                                {NULL, dot_option_table, &as_dot},
                                {"Resources", host_option_table, &resources},
                                {NULL, resource_option_table, &resources},
                                {NULL, topology_option_table, &resources},
                                {0}}};
    const char *path;
    struct job_spec job = {0};
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    if (parsed == PARSE_GO_ON && as_json && as_dot)
        parsed = options_refuse(&line, "choose one of --json and --dot");
    int status = options_exit_status(parsed);
    if (parsed == PARSE_GO_ON && workflow_file_load(path, &overrides, environ, &job) == 0)
        status = show_plan(&job, &resources, as_json ? print_json : as_dot ? print_dot : print_table);
    job_spec_clear(&job);
    overrides_clear(&overrides);
    return status;
}
