#include <stddef.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/hand_over.h"
#include "launcher/table.h"
#include "runtime/model/forecast.h"
#include "workflows/config.h"

#define CELL_WIDTH 30

struct printing {
    const struct model *model;
    const struct job *job;
    bool shows_nodes;
    size_t count; /* of the steps so far */
    struct table table;
};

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
        if (text) {
            buffer_append_text(&cell, rank ? " [" : "[");
            buffer_append_text(&cell, text);
            buffer_append_text(&cell, "]");
        }
        free(text);
    }
    return cell.length ? buffer_take(&cell) : xstrdup(otherwise);
}

static void put_placement_json(const char *name, const struct layout *layout, task_describer *describe)
{
    json_put_text(", ", name);
    fputs(": [", stdout);
    for (size_t rank = 0; rank < layout->size; rank++) {
        char *text = describe(&layout->tasks[rank]);
        json_put_text(rank ? ", " : "", text);
        free(text);
    }
    putchar(']');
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
        if (step->spec->needs[i].kind == NEED_SUCCESS)
            continue;
        buffer_append_text(&cell, " (");
        buffer_append_text(&cell, need_kind_name(step->spec->needs[i].kind));
        buffer_append_text(&cell, ")");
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
static void put_nodes_json(const struct layout *layout)
{
    fputs(layout->nodes ? ", \"nodes\": [" : ", \"nodes\": null", stdout);
    if (!layout->nodes)
        return;
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_node *node = &layout->nodes[layout->tasks[rank].node];
        json_put_number(rank ? ", {\"id\": " : "{\"id\": ", node->id);
        json_put_text(", \"host\": ", node->host);
        putchar('}');
    }
    putchar(']');
}

static char *failure_cell(const struct step_spec *spec)
{
    struct buffer cell = {0};
    buffer_append_text(&cell, failure_action_name(spec->on_failure));
    buffer_append_text(&cell, " (");
    buffer_append_text(&cell, spec->on_failure_origin);
    buffer_append_text(&cell, ")");
    return buffer_take(&cell);
}

static void add_row(void *context, const struct step_forecast *forecast)
{
    struct printing *printing = context;
    struct table *table = &printing->table;
    const struct step *step = forecast->step;
    table_add(table, number_format(forecast->stage).text);
    table_add(table, step->spec->name);
    table_adopt(table, needs_cell(step));
    table_adopt(table, indices_cell(step));
    table_add(table, number_format(step->tasks).text);
    table_add(table, number_format(step->spec->cores).text);
    table_add(table, number_format(forecast->at_once).text);
    if (printing->shows_nodes)
        table_adopt(table, nodes_cell(&forecast->layout));
    table_adopt(table, placement_cell(&forecast->layout, placed_task_cpus, "unbound"));
    table_adopt(table, placement_cell(&forecast->layout, task_gpus, "-"));
    table_adopt(table, failure_cell(step->spec));
}

static void print_table(struct printing *printing)
{
    struct table *table = &printing->table;
    table_extend(table, (char *[]){"STAGE", "STEP", "NEEDS", "INDICES", "TASKS", "CORES", "AT ONCE", NULL});
    if (printing->shows_nodes)
        table_add(table, "NODES");
    table_extend(table, (char *[]){"CPUS", "GPUS", "ON FAILURE", NULL});
    size_t columns = table->count;
    forecast_job(printing->model, printing->job, add_row, printing);
    table_print(table, columns);
    table_clear(table);
}

static void put_step_json(void *context, const struct step_forecast *forecast)
{
    struct printing *printing = context;
    const struct step *step = forecast->step;
    const struct step_spec *spec = step->spec;
    json_put_text(printing->count++ ? ", {\"name\": " : "{\"name\": ", spec->name);
    json_put_number(", \"stage\": ", forecast->stage);
    fputs(", \"needs\": [", stdout);
    for (size_t i = 0; i < spec->need_count; i++)
        json_put_text(i ? ", " : "", needed_name(step, i));
    fputs("], \"need_kinds\": [", stdout);
    for (size_t i = 0; i < spec->need_count; i++)
        json_put_text(i ? ", " : "", need_kind_name(spec->needs[i].kind));
    if (step->is_numbered)
        json_put_idset("], \"indices\": ", &step->indices);
    else
        fputs("], \"indices\": null", stdout);
    json_put_number(", \"tasks\": ", step->tasks);
    json_put_number(", \"cores\": ", spec->cores);
    json_put_number(", \"memory_bytes\": ", spec->memory_bytes);
    json_put_number(", \"at_once\": ", forecast->at_once);
    put_placement_json("cpus", &forecast->layout, placed_task_cpus);
    put_placement_json("gpus", &forecast->layout, task_gpus);
    json_put_text(", \"on_failure\": ", failure_action_name(spec->on_failure));
    json_put_text(", \"on_failure_origin\": ", spec->on_failure_origin);
    if (printing->shows_nodes)
        put_nodes_json(&forecast->layout);
    putchar('}');
}

static void print_json(struct printing *printing)
{
    json_put_text("{\"name\": ", printing->job->spec.name);
    fputs(", \"steps\": [", stdout);
    forecast_job(printing->model, printing->job, put_step_json, printing);
    puts("]}");
}

static void put_dot_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text);
    }
}

static void put_step_dot(void *context, const struct step_forecast *forecast)
{
    (void)context;
    const struct step *step = forecast->step;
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

static void print_dot(struct printing *printing)
{
    puts("digraph workflow {\n  node [shape=box];");
    forecast_job(printing->model, printing->job, put_step_dot, NULL);
    puts("}");
}

typedef void plan_printer(struct printing *printing);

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

/* Those that take work, as if they were idle. Takes their facts. */
static void add_standing_nodes(struct model *model, struct roster *roster)
{
    for (struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++) {
        if (node->state != NODE_UP)
            continue;
        struct resize offer = {.target = RESIZE_NODE,
                               .node = node->facts.id,
                               .cores = {true, node->offered.of[RESOURCE_CORES]},
                               .memory_bytes = {true, node->offered.of[RESOURCE_MEMORY]}};
        /* That is on the controller's clock. */
        node->facts.ends_ms = 0;
        model_add_node(model, &node->facts);
        model_resize(model, &offer, &(struct error){0});
    }
}

/* Takes the settings and the nodes that "muster run" would meet. Says why if it fails. */
static int copy_instance(struct model *model, const char *state, struct settings *settings)
{
    struct session session;
    struct roster roster = {0};
    struct error error;
    bool failed = session_open(&session, state, &error) < 0 ||
                  session_settings(&session, 0, settings, NULL, &error) < 0 ||
                  session_roster(&session, 0, &roster, &error) < 0;
    if (failed) {
        say("%s", error.text);
    } else {
        model->may_grow = true;
        model->may_burst = settings->burst_count > 0;
        add_standing_nodes(model, &roster);
    }
    roster_clear(&roster);
    session_close(&session);
    return failed ? -1 : 0;
}

/* As copy_instance(), for the settings of a private one. */
static int read_settings(struct model *model, const struct start *start, struct settings *settings)
{
    struct buffer report = {0};
    int result = config_load(settings, start->overrides.config, environ, &report);
    fputs(buffer_text(&report), stderr);
    buffer_clear(&report);
    model->may_burst = settings->burst_count > 0;
    model->may_grow = model->may_burst || start->resources.listen;
    return result;
}

static int show_plan(struct model *model, struct job_spec *spec, plan_printer *print)
{
    struct strings refusal = {0};
    struct job *job = model_submit(model, spec, NULL, &refusal);
    for (size_t i = 0; i < refusal.count; i++)
        say("%s", refusal.items[i]);
    if (job) {
        model_launch(model, job, 1);
        print(&(struct printing){model, job, .shows_nodes = HASH_COUNT(model->nodes) > 1});
    }
    strings_clear(&refusal);
    return job ? 0 : EXIT_MUSTER;
}

static int plan(const struct start *start, const char *path, plan_printer *print)
{
    struct model *model = model_create();
    struct settings settings = {0};
    struct job_spec job = {0};
    bool is_standing = start_goes_to_instance(start);
    struct workflow_overrides overrides = start->overrides;
    overrides.settings = &settings;
    bool failed = (is_standing ? copy_instance(model, start->state, &settings)
                               : read_settings(model, start, &settings)) < 0 ||
                  workflow_file_load(path, &overrides, environ, &job) < 0 ||
                  (!is_standing && add_nodes(model, &start->resources, &job) < 0);
    int status = failed ? EXIT_MUSTER : show_plan(model, &job, print);
    job_spec_clear(&job);
    settings_clear(&settings);
    model_destroy(model);
    return status;
}

int command_plan(char **arguments)
{
    static const struct option_spec dot_option_table[] = {
        {"--dot", NULL, "Print the graph of steps for Graphviz", option_flag, 0}, {0}};
    struct start start = {0};
    bool as_json = false;
    bool as_dot = false;
    const struct command_line line = {
        "muster plan", "[OPTIONS] FILE",
        "Checks a workflow, and shows each step's order, placement and failure action. Runs nothing.",
        "sweep.yaml --topology \"package:2 core:16 pu:2\"",
        (struct option_group[]){{"Options", override_option_table, &start.overrides},
                                {NULL, json_option_table, &as_json},
                                {NULL, dot_option_table, &as_dot},
                                {NULL, state_option_table, &start.state},
                                {"Resources", host_option_table, &start.resources},
                                {NULL, resource_option_table, &start.resources},
                                {NULL, topology_option_table, &start.resources},
                                {0}}};
    const char *path;
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    if (parsed == PARSE_GO_ON && as_json && as_dot)
        parsed = options_refuse(&line, "choose one of --json and --dot");
    plan_printer *print = as_json ? print_json : as_dot ? print_dot : print_table;
    int status = parsed == PARSE_GO_ON ? plan(&start, path, print) : options_exit_status(parsed);
    start_clear(&start);
    return status;
}
