#include "runtime/topology/layout.h"

#include <stdlib.h>

#include "runtime/topology/cpuset.h"

char *placed_task_cpus(const struct placed_task *task)
{
    char *text = NULL;
    if (task->cpus)
        must(hwloc_bitmap_list_asprintf(&text, task->cpus) < 0 ? NULL : text);
    return text;
}

int layout_local_size(const struct layout *layout, int node)
{
    int count = 0;
    for (size_t rank = 0; rank < layout->size; rank++)
        count += layout->tasks[rank].node == node;
    return count;
}

void layout_copy(struct layout *layout, const struct layout *source)
{
    struct buffer bytes = {0};
    struct layout written = *source;
    struct wire wire = wire_writer(&bytes);
    layout_transfer(&wire, &written);
    wire = wire_reader(bytes.data, bytes.length);
    layout_transfer(&wire, layout);
    buffer_clear(&bytes);
}

void layout_transfer(struct wire *wire, struct layout *layout)
{
    wire_int(wire, &layout->node_count);
    size_t named = layout->nodes ? (size_t)layout->node_count : 0;
    WIRE_ARRAY(wire, layout->nodes, named);
    wire_check(wire, named == (size_t)layout->node_count || (named == 0 && layout->node_count == 1));
    layout->node_count = named > 0 ? (int)named : layout->node_count;
    for (size_t i = 0; i < named; i++) {
        wire_int64(wire, &layout->nodes[i].id);
        wire_text(wire, &layout->nodes[i].host);
        wire_check(wire, layout->nodes[i].host);
    }
    wire_bool(wire, &layout->oversubscribed);
    WIRE_ARRAY(wire, layout->tasks, layout->size);
    for (size_t rank = 0; rank < layout->size; rank++) {
        struct placed_task *task = &layout->tasks[rank];
        WIRE_BOUNDED(wire, task->program, (int64_t)layout->size);
        WIRE_BOUNDED(wire, task->node, layout->node_count);
        WIRE_BOUNDED(wire, task->local_rank, (int64_t)layout->size);
        wire_int(wire, &task->cores);
        cpuset_transfer(wire, &task->cpus);
        wire_bool(wire, &task->local_memory);
        wire_text(wire, &task->gpus);
        gpu_naming_transfer(wire, &task->gpu_naming);
    }
}

void layout_clear(struct layout *layout)
{
    for (size_t rank = 0; rank < layout->size; rank++) {
        hwloc_bitmap_free(layout->tasks[rank].cpus);
        free(layout->tasks[rank].gpus);
    }
    for (int i = 0; layout->nodes && i < layout->node_count; i++)
        free(layout->nodes[i].host);
    free(layout->nodes);
    free(layout->tasks);
    *layout = (struct layout){0};
}
