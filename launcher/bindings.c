#include "launcher/bindings.h"

#include <stdlib.h>

#include "launcher/table.h"
#include "runtime/base/units.h"

static bool are_together(const struct core *a, const struct core *b)
{
    return a->within[LEVEL_PACKAGE] == b->within[LEVEL_PACKAGE] &&
           a->within[LEVEL_NUMA] == b->within[LEVEL_NUMA];
}

/* As "[BB/..][../..]": a character for each thread, "/" between cores, and brackets round each package or
 * NUMA node. */
static void draw_mask(struct buffer *line, const struct machine *machine, hwloc_const_cpuset_t cpus)
{
    for (int number = 0; number < machine_core_count(machine); number++) {
        const struct core *core = machine_core(machine, number);
        if (number == 0)
            buffer_append_text(line, "[");
        else
            buffer_append_text(line, are_together(core, machine_core(machine, number - 1)) ? "/" : "][");
        for (int thread = -1; (thread = hwloc_bitmap_next(core->threads, thread)) >= 0;)
            buffer_append_text(line, hwloc_bitmap_isset(cpus, (unsigned)thread) ? "B" : ".");
    }
    buffer_append_text(line, "]");
}

void bindings_draw(const struct layout *layout, const struct place_host *hosts, size_t first_rank)
{
    int width = snprintf(NULL, 0, "%zu", first_rank + layout->size - 1);
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_task *task = &layout->tasks[rank];
        struct buffer line = {0};
        char *cpus = placed_task_cpus(task);
        if (cpus) {
            draw_mask(&line, hosts[task->node].machine, task->cpus);
            buffer_printf(&line, " CPUs %s", cpus);
        } else {
            buffer_append_text(&line, "unbound");
        }
        if (task->gpus)
            buffer_printf(&line, "; GPUs %s", task->gpus);
        say("rank %*zu on %s: %s", width, first_rank + rank, hosts[task->node].name, buffer_text(&line));
        buffer_clear(&line);
        free(cpus);
    }
}

void bindings_print_table(const struct layout *layout, const struct place_host *hosts, size_t first_rank)
{
    char *heading[] = {"RANK", "PROGRAM", "NODE", "HOST", "CPUS", "GPUS", NULL};
    struct table cells = {0};
    table_extend(&cells, heading);
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_task *task = &layout->tasks[rank];
        table_printf(&cells, "%zu", first_rank + rank);
        table_printf(&cells, "%d", task->program);
        table_add(&cells, number_format(layout->nodes[task->node].id).text);
        table_add(&cells, hosts[task->node].name);
        table_adopt(&cells, task->cpus ? placed_task_cpus(task) : xstrdup("unbound"));
        table_add(&cells, task->gpus ? task->gpus : "-");
    }
    table_print(&cells, COUNT_OF(heading) - 1);
    table_clear(&cells);
}

static json_t *gpus_json(const struct placed_task *task)
{
    struct strings names = {0};
    strings_split(&names, task->gpus ? task->gpus : "", ",");
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(list, json_text(names.items[i]));
    strings_clear(&names);
    return list;
}

/* An unbound task's CPUs are all that its host allows. */
static json_t *cpus_json(const struct placed_task *task, const struct machine *machine)
{
    struct placed_task loose = {.cpus = task->cpus ? NULL : machine_allowed_cpus(machine)};
    char *cpus = placed_task_cpus(task->cpus ? task : &loose);
    json_t *value = json_string(cpus);
    free(cpus);
    hwloc_bitmap_free(loose.cpus);
    return value;
}

void bindings_print_json(const struct layout *layout, const struct place_host *hosts, size_t first_rank)
{
    json_t *tasks = json_array();
    for (size_t rank = 0; rank < layout->size; rank++) {
        const struct placed_task *task = &layout->tasks[rank];
        const struct place_host *host = &hosts[task->node];
        json_array_append_new(tasks,
                              json_pack("{si si sI so so sb so}", "rank", (int)(first_rank + rank), "program",
                                        task->program, "node", (json_int_t)layout->nodes[task->node].id,
                                        "host", json_text(host->name), "cpus", cpus_json(task, host->machine),
                                        "bound", task->cpus != NULL, "gpus", gpus_json(task)));
    }
    json_print(json_pack("{so}", "tasks", tasks));
}
