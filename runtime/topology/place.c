#include "runtime/topology/place.h"

void place(const struct machine *machine, const struct idset *cores, int tasks, struct layout *layout)
{
    int share = (int)idset_count(cores) / tasks;
    bool bindable = machine_core(machine, 0);
    layout->size = (size_t)tasks;
    layout->tasks = xcalloc(layout->size, sizeof *layout->tasks);
    layout->node_count = 1;
    layout->oversubscribed = share == 0 || !bindable;
    int64_t core = IDSET_NONE;
    for (int rank = 0; rank < tasks; rank++) {
        struct placed_task *task = &layout->tasks[rank];
        task->local_rank = rank;
        task->cores = share ? share : 1;
        if (layout->oversubscribed)
            continue;
        task->cpus = must(hwloc_bitmap_alloc());
        for (int i = 0; i < share; i++) {
            core = idset_next(cores, core);
            hwloc_bitmap_or(task->cpus, task->cpus, machine_core(machine, (int)core));
        }
    }
}
